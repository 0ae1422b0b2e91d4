/* kuntur compatibility: prints a page of the manual, from the tables that decide what is supported. */
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "config/knob.h"
#include "submit/command.h"

enum {
    LINE_WIDTH = 116
};

/* Prints the names in order as a paragraph, and empties the list. */
static void print_names(const char *label, struct strings *names, const char *reason)
{
    if (!names->items)
        return;
    strings_sort_nocase(names);
    const char *indent = *label == '-' ? " " : "";
    int column = printf("%s", label);
    VEC_FOREACH (name, names) {
        if (column + (int)strlen(*name) + 4 > LINE_WIDTH)
            column = printf("\n%s", indent) - 1;
        column +=
            printf("%s`%s`%s", column ? " " : "", *name, name + 1 < names->items + names->count ? "," : "");
    }
    bool wraps = column + (int)strlen(reason) + 3 > LINE_WIDTH;
    (void)printf("%s%s.\n", !*reason ? "" : wraps ? ":\n  " : ": ", reason);
    strings_release(names);
}

static const char *const headings[] = {
    [SUBMIT_WORKS] = "Works",
    [SUBMIT_NOT_NEEDED] = "Not needed",
    [SUBMIT_WARNED] = "Missing, with a warning",
    [SUBMIT_REFUSED] = "Missing, and refused",
};

static void print_submit_commands(enum submit_support support)
{
    (void)printf("\n### %s\n\n", headings[support]);
    bool is_printed[SUBMIT_COMMAND_COUNT] = {0};
    for (enum submit_command_id first = 0; first < SUBMIT_COMMAND_COUNT; first++) {
        const char *reason = support == SUBMIT_WORKS ? "" : submit_command_get(first)->reason;
        struct strings names = {0};
        for (enum submit_command_id id = first; id < SUBMIT_COMMAND_COUNT; id++) {
            const struct submit_command *command = submit_command_get(id);
            if (!is_printed[id] && command->support == support &&
                (support == SUBMIT_WORKS || text_equal(command->reason, reason))) {
                strings_add(&names, command->name);
                is_printed[id] = true;
            }
        }
        print_names("-", &names, reason);
    }
    for (enum submit_feature_id id = 0; id < SUBMIT_FEATURE_COUNT; id++) {
        const struct submit_feature *feature = submit_feature_get(id);
        if (feature->support == support)
            (void)printf("- %s%s%s.\n", feature->name, *feature->reason ? ": " : "", feature->reason);
    }
}

static const struct {
    bool is_missing;
    const char *names, *reason;
} other_tools[] = {
#define NOT_NEEDED(names, reason) {false, names, reason},
#define MISSING(names, reason) {true, names, reason},
#include "cli/other_tools.def"
#undef MISSING
#undef NOT_NEEDED
};

static void print_other_tools(bool is_missing, const struct strings *ours)
{
    (void)printf("\n### %s\n\n", is_missing ? "Missing" : "Not needed");
    for (size_t i = 0; i < COUNT_OF(other_tools); i++) {
        AUTO_STRINGS struct strings listed = {0}, names = {0};
        strings_split(&listed, other_tools[i].is_missing == is_missing ? other_tools[i].names : "", " ");
        VEC_FOREACH (name, &listed)
            if (!strings_contain(ours, *name))
                strings_add(&names, *name);
        print_names("-", &names, other_tools[i].reason);
    }
}

static void print_tools(void)
{
    static const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "cli/commands.def"
#undef COMMAND
    };
    AUTO_STRINGS struct strings ours = {0}, names = {0};
    strings_add(&ours, "condor_chirp"); /* a program of its own, since it runs in containers */
    strings_add(&names, "condor_chirp");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (commands[i]->htcondor_name) {
            strings_add(&ours, commands[i]->htcondor_name);
            strings_add(&names, commands[i]->htcondor_name);
        }
    }
    (void)puts("\n## Tools\n\nA command's `-help` lists the options that it lacks.\n\n### Works\n");
    print_names("-", &names, "");
    print_other_tools(false, &ours);
    print_other_tools(true, &ours);
}

static void print_other_knobs(enum knob_support support, const char *heading)
{
    static const struct {
        enum knob_support support;
        const char *patterns;
    } rows[] = {
#define NOT_NEEDED(patterns) {KNOB_NOT_NEEDED, patterns},
#define NOT_SUPPORTED(patterns) {KNOB_NOT_SUPPORTED, patterns},
#include "config/other_knobs.def"
    };
    AUTO_STRINGS struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_STRINGS struct strings patterns = {0};
        strings_split(&patterns, rows[i].support == support ? rows[i].patterns : "", " ");
        VEC_FOREACH (pattern, &patterns)
            if (knob_support_of(*pattern) == support && !strings_contain(&names, *pattern))
                strings_add(&names, *pattern);
    }
    (void)printf("\n### %s\n\n", heading);
    print_names("", &names, "");
}

static void print_knobs(void)
{
    static const char *const ours[] = {
#define KNOB(name, type, fallback, help) #name,
#define KNOB_FAMILY(pattern, type, help) pattern,
#include "config/knobs/all.def"
    };
    AUTO_STRINGS struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        strings_add(&names, ours[i]);
    (void)puts("\n## Knobs\n\nA `*` stands for any text. A knob that works wins over a pattern further down, "
               "and a name over "
               "a pattern.\n\n### Works\n");
    print_names("", &names, "");
    print_other_knobs(KNOB_NOT_NEEDED, "Not needed");
    print_other_knobs(KNOB_NOT_SUPPORTED, "Missing, with a warning in the daemon's log");
}

static bool refuse(void *context, const struct option_use *use, struct error *err)
{
    (void)context;
    return error_set(err, ERROR_INVALID, "unexpected '%.100s': this command takes no arguments", use->typed);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"", {NULL}, refuse};
    struct error err;
    if (!options_parse(&parser, argc, argv, NULL, &err))
        return command_fail(&err);
    (void)puts("# Compatibility with HTCondor\n\n"
               "What is *not needed* is accepted in silence. `kuntur compatibility` prints this page.\n\n## "
               "Submit commands");
    for (enum submit_support support = SUBMIT_WORKS; support <= SUBMIT_REFUSED; support++)
        print_submit_commands(support);
    print_tools();
    print_knobs();
    return 0;
}

const struct command command_compatibility = {
    .name = "compatibility",
    .summary = "List what works of HTCondor's submit commands, tools and knobs",
    .run = run,
};
