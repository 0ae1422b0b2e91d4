#include "cli/options/option_table.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/spelling.h"
#include <stdlib.h>

enum {
    HELP_INDENT = 32,
    HELP_WRAP = 80,
};

static const struct option_row universal_rows[] = {
    {"help", 1, OPTION_HELP, "[:]", NULL},
    {"version", 1, OPTION_VERSION, "", "Print the version"},
    {"debug", 2, OPTION_IGNORED, "[:]", NULL},
    {0},
};

static const struct option_row *table_at(const struct option_parser *parser, size_t index)
{
    return index < COUNT_OF(parser->tables) ? parser->tables[index] : universal_rows;
}

#define FOREACH_ROW(row, parser)                                            \
    for (size_t table_ = 0; table_ <= COUNT_OF((parser)->tables); table_++) \
        for (const struct option_row *row = table_at(parser, table_); row && row->name; row++)

static void print_lacked(const struct option_parser *parser)
{
    static const char label[] = "\nNot supported:";
    int column = 0;
    FOREACH_ROW(row, parser)
    {
        if (row->id != OPTION_UNSUPPORTED)
            continue;
        if (!column || column > HELP_WRAP)
            column = printf("%s", column ? "\n " : label);
        column += printf(" -%s", row->name);
    }
    if (column)
        (void)putchar('\n');
}

/* A command may lack one option of a table that it shares. */
static bool is_lacked(const struct option_parser *parser, const char *name)
{
    FOREACH_ROW(row, parser)
    {
        if (text_equal(row->name, name))
            return row->id == OPTION_UNSUPPORTED;
    }
    return false;
}

static void print_help(const struct option_parser *parser, const char *command)
{
    (void)printf("Usage: %s %s\n\n", command, parser->usage);
    FOREACH_ROW(row, parser)
    {
        if (!row->help || is_lacked(parser, row->name))
            continue;
        int used = printf("  -%s%s%s", row->name, row->syntax[0] == '[' ? "" : " ", row->syntax);
        AUTO_STRINGS struct strings lines = {0};
        strings_split(&lines, row->help, "\n");
        VEC_FOREACH (line, &lines) {
            (void)printf("%*s %s\n", MAX(HELP_INDENT - used, 0), "", *line);
            used = 0;
        }
    }
    print_lacked(parser);
    (void)puts("\nAn option may be shortened, and may start with two dashes, as in --name=VALUE.");
}

static _Noreturn void answer_and_exit(const struct option_parser *parser, int id, const char *command)
{
    if (id == OPTION_HELP)
        print_help(parser, command);
    else
        command_print_version();
    exit(command_finish(0));
}

static const struct option_row *find_row(const struct option_parser *parser, const char *typed, bool any_case,
                                         struct error *err)
{
    AUTO_FREE char *spelling = xstrdup(typed);
    if (any_case)
        text_make_lower(spelling);
    const char *nearest = NULL;
    size_t least = 3;
    FOREACH_ROW(row, parser)
    {
        if (row->id == OPTION_OPERAND && isdigit((unsigned char)typed[1]))
            return row;
        bool takes_modifiers = !row->syntax || row->syntax[0] == '[';
        if (option_modifiers(spelling, row->name, (size_t)row->shortest) &&
            (takes_modifiers || !strchr(typed, ':')))
            return row;
        size_t distance = row->help ? text_distance(typed + strspn(typed, "-"), row->name) : least;
        if (distance < least) {
            least = distance;
            nearest = row->name;
        }
    }
    if (nearest)
        error_set(err, ERROR_INVALID, "unrecognized argument %.100s: did you mean -%s?", typed, nearest);
    else
        error_set(err, ERROR_INVALID, "unrecognized argument %.100s: -help lists the options", typed);
    return NULL;
}

/* Returns how many of the "available" arguments the option has used up, or -1. A "joined" one is the option's
 * only argument. */
static int take_arguments(const struct option_row *row, int available, char **joined, struct option_use *use,
                          struct error *err)
{
    const char *words = row->syntax[0] == '[' ? strchr(row->syntax, ']') + 1 : row->syntax;
    words += strspn(words, " ");
    int wanted = *words != '\0';
    for (const char *blank = words; (blank = strchr(blank, ' ')); blank++)
        wanted++;

    if (*joined) {
        use->arguments = joined;
        use->argument_count = 1;
        if (wanted != 1)
            error_set(err, ERROR_INVALID, "--%s takes no value after '='", row->name);
        return wanted == 1 ? 0 : -1;
    }
    int count = MIN(wanted, available);
    bool has_terminator = false;
    if (strstr(words, "...")) {
        for (count = 0; count < available && use->arguments[count][0] != '-';)
            count++;
        has_terminator = count < available && text_equal(use->arguments[count], "-");
    }
    if (count < wanted) {
        error_set(err, ERROR_INVALID, "%s requires %s", use->typed, words);
        return -1;
    }
    use->argument_count = count;
    return count + has_terminator;
}

static bool parse(const struct option_parser *parser, bool any_case, int argc, char **argv, void *context,
                  struct error *err)
{
    for (int i = 1; i < argc; i++) {
        struct option_use use = {OPTION_OPERAND, argv[i], "", &argv[i + 1], 0};
        char *joined = option_joined_value(argv[i]);
        if (argv[i][0] == '-' && argv[i][1]) {
            AUTO_FREE char *name = joined ? xstrndup(argv[i], (size_t)(joined - 1 - argv[i])) : NULL;
            const struct option_row *row = find_row(parser, name ?: argv[i], any_case, err);
            if (!row)
                return false;
            if (row->id == OPTION_UNSUPPORTED)
                return error_set(err, ERROR_UNSUPPORTED, "-%s is not supported", row->name);
            int used = take_arguments(row, argc - i - 1, &joined, &use, err);
            if (used < 0)
                return false;
            use.id = row->id;
            const char *colon = joined ? NULL : strchr(argv[i], ':');
            use.modifiers = colon ? colon + 1 : "";
            i += used;
        }
        if (use.id == OPTION_HELP || use.id == OPTION_VERSION)
            answer_and_exit(parser, use.id, argv[0]);
        if (use.id == OPTION_IGNORED)
            (void)fprintf(stderr, "WARNING: %s is not supported, and has no effect\n", use.typed);
        else if (!parser->apply(context, &use, err))
            return false;
    }
    return true;
}

bool options_parse(const struct option_parser *parser, int argc, char **argv, void *context,
                   struct error *err)
{
    return parse(parser, false, argc, argv, context, err);
}

bool options_parse_nocase(const struct option_parser *parser, int argc, char **argv, void *context,
                          struct error *err)
{
    return parse(parser, true, argc, argv, context, err);
}

bool option_number(const struct option_use *use, int64_t least, int64_t *number, struct error *err)
{
    if (!text_to_int(use->arguments[0], number))
        return error_set(err, ERROR_INVALID, "%s requires a whole number, not '%.100s'", use->typed,
                         use->arguments[0]);
    return *number >= least ||
           error_set(err, ERROR_INVALID, "%s must be at least %lld", use->typed, (long long)least);
}
