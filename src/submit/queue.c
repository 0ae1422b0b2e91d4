/* queue [COUNT] [VARIABLES] [in | from | matching [files | dirs]] [SLICE] ITEMS */
#include "submit/queue.h"

#include <ctype.h>
#include <glob.h>

#include "base/map.h"
#include "submit/constant.h"

#define BLANKS " \t"
#define FORMS "write 'queue N', or 'queue NAME' and then 'in LIST', 'from FILE' or 'matching PATTERN'"

enum form {
    FORM_IN,
    FORM_FROM,
    FORM_MATCHING,
    FORM_COUNT_ONLY,
};

enum kind_of_match {
    MATCH_FILES = 1,
    MATCH_DIRECTORIES = 2,
    MATCH_ANY = MATCH_FILES | MATCH_DIRECTORIES,
};

struct slice {
    int64_t first, end, step;
};

void queue_release(struct queue_statement *queue)
{
    strings_release(&queue->variables);
    VEC_RELEASE(&queue->items);
    free(queue->arguments);
    source_release(&queue->list);
    strings_release(&queue->matches);
}

/* Moves past the word if the text starts with it. */
static bool take_word(char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*text, word, length) != 0 || !strchr(BLANKS "([", (*text)[length]))
        return false;
    *text += length + strspn(*text + length, BLANKS);
    return true;
}

/* Ends the text before its keyword, and sets *rest to what follows that. */
static enum form cut_at_keyword(char *text, char **rest)
{
    static const char *const keywords[] = {"in", "from", "matching"};
    for (char *word = text; *(word += strspn(word, BLANKS)); word += strcspn(word, BLANKS)) {
        for (enum form form = FORM_IN; form < FORM_COUNT_ONLY; form++) {
            *rest = word;
            if (take_word(rest, keywords[form])) {
                *word = '\0';
                return form;
            }
        }
    }
    return FORM_COUNT_ONLY;
}

/* The variables are the names at the end of the text; the count is left. */
static void cut_variables(char *text, struct strings *variables)
{
    char *first = strchr(text, '\0');
    for (char *word = first;; first = word) {
        while (word > text && strchr(LIST_SEPARATORS, word[-1]))
            word--;
        const char *end = word;
        while (word > text && (isalnum((unsigned char)word[-1]) || strchr("_.", word[-1])))
            word--;
        if (word == end || isdigit((unsigned char)*word) ||
            (word > text && !strchr(LIST_SEPARATORS, word[-1])))
            break;
    }
    strings_split(variables, first, LIST_SEPARATORS);
    *first = '\0';
    if (!variables->count)
        strings_add(variables, "Item");
}

static bool check_variables(const struct strings *variables, struct error *err)
{
    if (variables->count > QUEUE_MAX_VARIABLES)
        return error_set(err, ERROR_LIMIT, "queue has too many variables: the limit is %d",
                         QUEUE_MAX_VARIABLES);
    for (size_t i = 1; i < variables->count; i++)
        if (strings_contain_nocase(&(struct strings){variables->items, i, i}, variables->items[i]))
            return error_set(err, ERROR_INVALID, "queue names the variable '%.100s' twice; rename one",
                             variables->items[i]);
    return true;
}

static bool read_count(const char *text, int64_t *count, struct error *err)
{
    *count = 1;
    if (*text && !constant_int(text, count))
        return error_set(err, ERROR_INVALID, "'%.100s' is not a number of jobs: " FORMS, text);
    return *count >= 0 ||
           error_set(err, ERROR_INVALID, "cannot queue %lld jobs: give 0 or more", (long long)*count);
}

/* Brackets that hold anything else are part of a pattern or a name. */
static bool take_slice(char **text, struct slice *slice, struct error *err)
{
    if (**text != '[')
        return true;
    char *inside = *text + 1, *close = inside + strspn(inside, "0123456789:-" BLANKS);
    if (*close != ']' || !(strchr(BLANKS "(", close[1]) || memchr(inside, ':', (size_t)(close - inside))))
        return true;
    *close = '\0';
    *text = close + 1 + strspn(close + 1, BLANKS);
    int64_t *const bounds[] = {&slice->first, &slice->end, &slice->step};
    bool valid = true;
    for (size_t i = 0; valid && inside; i++) {
        const char *bound = text_trim(strsep(&inside, ":"));
        valid = i < COUNT_OF(bounds) && (!*bound || text_to_int(bound, bounds[i]));
    }
    return (valid && slice->step > 0) ||
           error_set(err, ERROR_INVALID,
                     "the slice is not understood: write [FIRST:END:STEP], with STEP above 0");
}

static size_t place_in_list(int64_t index, size_t count)
{
    return (size_t)MIN(MAX(index < 0 ? index + (int64_t)count : index, 0), (int64_t)count);
}

static enum kind_of_match take_kind(char **text, enum kind_of_match kind)
{
    if (take_word(text, "files"))
        return MATCH_FILES;
    if (take_word(text, "dirs"))
        return MATCH_DIRECTORIES;
    return take_word(text, "any") ? MATCH_ANY : kind;
}

static void add_line(struct queue_statement *queue, enum form form, char *line)
{
    if (form == FORM_FROM) {
        /* A spreadsheet saves a blank row as its separators. */
        if (line[strspn(line, LIST_SEPARATORS)])
            VEC_PUSH(&queue->items, line);
        return;
    }
    for (char *item; (item = strsep(&line, LIST_SEPARATORS));)
        if (*item)
            VEC_PUSH(&queue->items, item);
}

static bool read_parenthesized(struct queue_statement *queue, enum form form, char *text,
                               struct source *source, struct error *err)
{
    char *close = strrchr(text, ')');
    if (close && !close[1]) {
        *close = '\0';
        add_line(queue, form, text_trim(text));
        return true;
    }
    add_line(queue, form, text_trim(text));
    for (char *line; (line = source_next_statement(source));) {
        if (*line == ')')
            return true;
        add_line(queue, form, line);
    }
    return error_set(err, ERROR_INVALID,
                     "the list of items never ends: close it with ')' at the start of a line");
}

static bool open_list(struct queue_statement *queue, char *name, struct error *err)
{
    char *last = strchr(name, '\0') - 1;
    bool is_command = *last == '|';
    if (queue->sealed_items)
        return queue->sealed_items->size && !is_command
                   ? source_from_text(&queue->list, "the item data", *queue->sealed_items, err)
                   : error_set(err, ERROR_DENIED,
                               "no file is read and no command is run here; send the items with the jobs");
    if (is_command)
        *last = '\0';
    return is_command ? source_from_command(&queue->list, text_trim(name), err)
                      : source_from_file(&queue->list, name, err);
}

static bool read_outside_list(struct queue_statement *queue, char *name, struct error *err)
{
    if (!open_list(queue, name, err))
        return error_prefix(err, "cannot read the items to queue");
    for (char *line; (line = source_next_line(&queue->list));)
        add_line(queue, FORM_FROM, line);
    return true;
}

/* Replaces the patterns with the names that they match, each once. A directory's name ends in a slash. */
static void expand_patterns(struct queue_statement *queue, enum kind_of_match kind)
{
    struct strmap seen = {0};
    VEC_FOREACH (pattern, &queue->items) {
        glob_t found = {0};
        if (glob(*pattern, GLOB_MARK, NULL, &found) == 0) {
            for (char **name = found.gl_pathv; *name; name++) {
                bool is_directory = strchr(*name, '\0')[-1] == '/';
                if ((kind & (is_directory ? MATCH_DIRECTORIES : MATCH_FILES)) &&
                    !strmap_put(&seen, *name, queue))
                    strings_add(&queue->matches, *name);
            }
        }
        globfree(&found);
    }
    strmap_release(&seen);
    queue->items.count = 0;
    VEC_FOREACH (name, &queue->matches)
        VEC_PUSH(&queue->items, *name);
}

static bool read_items(struct queue_statement *queue, enum form form, char *text, struct source *source,
                       struct error *err)
{
    if (form == FORM_MATCHING && queue->sealed_items)
        return error_set(err, ERROR_DENIED, "no file is looked for here; send the items with the jobs");
    struct slice slice = {0, INT64_MAX, 1};
    enum kind_of_match kind = form == FORM_MATCHING ? take_kind(&text, MATCH_ANY) : MATCH_ANY;
    if (!take_slice(&text, &slice, err))
        return false;
    kind = form == FORM_MATCHING ? take_kind(&text, kind) : kind;
    if (!*text && form == FORM_FROM)
        return error_set(err, ERROR_INVALID,
                         "'from' has nothing after it: name a file, or open a list with '('");

    if (*text != '(' && form != FORM_FROM)
        add_line(queue, form, text);
    else if (!(*text == '(' ? read_parenthesized(queue, form, text + 1, source, err)
                            : read_outside_list(queue, text, err)))
        return false;
    if (form == FORM_MATCHING)
        expand_patterns(queue, kind);
    queue->first = place_in_list(slice.first, queue->items.count);
    queue->end = place_in_list(slice.end, queue->items.count);
    queue->step = (size_t)slice.step;
    return true;
}

bool queue_parse(struct queue_statement *queue, const char *arguments, struct source *source,
                 struct error *err)
{
    queue->arguments = xstrdup(arguments);
    char *head = text_trim(queue->arguments), *rest = NULL;
    enum form form = cut_at_keyword(head, &rest);
    if (form == FORM_COUNT_ONLY) {
        VEC_PUSH(&queue->items, strchr(head, '\0'));
        queue->end = queue->step = 1;
        return read_count(head, &queue->count, err);
    }
    cut_variables(head, &queue->variables);
    return check_variables(&queue->variables, err) && read_count(text_trim(head), &queue->count, err) &&
           read_items(queue, form, rest, source, err);
}

const char *queue_take_value(char **item, bool is_last, bool unit_separated)
{
    char *value = *item;
    if (is_last)
        return value;
    char *end = value + strcspn(value, unit_separated ? "\x1f" : "," BLANKS);
    char *next = end + strspn(end, BLANKS);
    next += *next == (unit_separated ? '\x1f' : ',');
    *item = next + strspn(next, BLANKS);
    *end = '\0';
    return unit_separated ? text_trim(value) : value;
}
