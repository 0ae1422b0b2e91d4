#include "web/search.h"

#include <ctype.h>

#include "client/job_end.h"
#include "client/workflow.h"
#include "web/call.h"

enum {
    MOST_WORDS = 8,
    LONGEST_WORDS = 512
};

#define SEARCHED_TEXT                                                                                     \
    "strcat(Owner, \" \", Cmd ?: \"\", \" \", Arguments ?: (Args ?: \"\"), \" \", JobBatchName ?: \"\", " \
    "\" \", DAGNodeName ?: \"\")"

void search_require(struct buffer *constraint, const char *format, ...)
{
    buffer_add_text(constraint, constraint->size ? " && (" : "(");
    va_list args;
    va_start(args, format);
    buffer_vprintf(constraint, format, args);
    va_end(args);
    buffer_add_char(constraint, ')');
}

/* A pattern that matches just the text, and holds nothing that could end a string. */
static char *pattern_of(const char *text)
{
    struct buffer pattern = {0};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        buffer_printf(&pattern, isalnum(*c) || *c >= 0x80 ? "%c" : "\\x%02x", *c);
    return buffer_take(&pattern);
}

static bool require_words(const char *text, struct buffer *targets, struct buffer *constraint,
                          struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, text, WHITE_SPACE);
    if (words.count > MOST_WORDS || strlen(text) > LONGEST_WORDS)
        return error_set(err, ERROR_LIMIT, "q may have %d words and %d bytes", MOST_WORDS, LONGEST_WORDS);
    VEC_FOREACH (word, &words) {
        struct job_id id;
        AUTO_FREE char *pattern = pattern_of(*word);
        if (!targets->size && job_id_parse(*word, &id))
            buffer_add_text(targets, *word);
        else
            search_require(constraint, "regexp(\"%s\", " SEARCHED_TEXT ", \"i\")", pattern);
    }
    return true;
}

static bool require_status(const char *word, struct buffer *constraint, struct error *err)
{
    static const char *const words[] = {"idle",      "running", "suspended", "held",
                                        "completed", "failed",  "removed",   NULL};
    static const char *const tests[] = {
        "JobStatus == 1", "JobStatus == 2 || JobStatus == 6",   "JobStatus == 7",
        "JobStatus == 5", ("JobStatus == 4 && !" EXITED_BADLY), ("JobStatus == 4 && " EXITED_BADLY),
        "JobStatus == 3"};
    size_t chosen = 0;
    if (!choose_word("status", word, words, &chosen, err))
        return false;
    search_require(constraint, "%s", tests[chosen]);
    return true;
}

/* A plain comparison, which history's index serves. */
static bool require_owner(const char *name, struct buffer *constraint, struct error *err)
{
    if (strpbrk(name, "\"\\\r\n"))
        return error_set(err, ERROR_INVALID, "owner must be the name of an account");
    search_require(constraint, "Owner == \"%s\"", name);
    return true;
}

static bool require_dag(const struct job_search *search, struct buffer *constraint, struct error *err)
{
    static const char *const truths[] = {"false", "true", NULL};
    int64_t dag = 0;
    size_t truth = 0;
    if (search->dag && (!text_to_int(search->dag, &dag) || dag < 1))
        return error_set(err, ERROR_INVALID, "dag must be the number of a cluster");
    if (!choose_word("is_dag", search->is_dag, truths, &truth, err))
        return false;
    if (search->dag)
        search_require(constraint, "DAGManJobId == %lld", (long long)dag);
    if (search->is_dag)
        search_require(constraint, "(" IS_DAG ") == %s", truths[truth]);
    return true;
}

static bool require_expression(const char *text, struct buffer *constraint, struct error *err)
{
    bool was_rationed = attr_ration(true);
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, err);
    (void)attr_ration(was_rationed);
    if (!expr)
        return error_prefix(err, "bad constraint");
    AUTO_BUFFER struct buffer printed = {0};
    expr_print(expr, CLASSAD_OLD, &printed);
    search_require(constraint, "%s", buffer_text(&printed));
    return true;
}

/* The cheap conditions come first. */
bool search_compose(const struct job_search *search, struct buffer *targets, struct buffer *constraint,
                    struct error *err)
{
    if ((search->status && !require_status(search->status, constraint, err)) ||
        (search->owner && !require_owner(search->owner, constraint, err)) ||
        !require_dag(search, constraint, err))
        return false;
    if (search->machine) {
        AUTO_FREE char *pattern = pattern_of(search->machine);
        search_require(constraint, "regexp(\"^([^@]*@)?%s$\", RemoteHost ?: LastRemoteHost, \"i\")", pattern);
    }
    return (!search->words || require_words(search->words, targets, constraint, err)) &&
           (!search->constraint || require_expression(search->constraint, constraint, err));
}
