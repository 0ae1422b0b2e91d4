/* transform.c: a transform is read afresh for each ad, since its macros may draw on the ad. */
#include "transform/transform.h"

#include "base/job.h"
#include "classad/print.h"
#include "classad/references.h"
#include "config/statement.h"
#include "transform/old_form.h"

struct transform {
    char *name, *text;
    struct strings requirements; /* unexpanded; they are tested first, wherever they stand */
    bool is_old_form;            /* in which Requirements has the ad as its TARGET */
};

struct application {
    const struct macros *site;
    struct macros *macros;
    struct evaluator *evaluator;
    struct classad *ad;
    struct transform_trace *trace;
    struct strings lent; /* to the macro table */
};

static void trace_references(struct application *application, struct references *found)
{
    VEC_FOREACH (attr, &found->my)
        attr_set_add(&application->trace->attrs, *attr);
    VEC_FOREACH (attr, &found->target)
        attr_set_add(&application->trace->attrs, *attr);
    application->trace->is_open |= found->is_open || found->is_volatile;
    references_release(found);
}

/* What comes from the ad is its user's, so nothing in it is taken for a macro. */
static const char *lend_as_text(struct application *application, const char *text)
{
    AUTO_BUFFER struct buffer escaped = {0};
    for (; *text; text++)
        *text == '$' ? buffer_add_text(&escaped, "$(DOLLAR)") : buffer_add_char(&escaped, *text);
    VEC_PUSH(&application->lent, buffer_take(&escaped));
    return application->lent.items[application->lent.count - 1];
}

static const char *look_up(void *context, const char *name)
{
    struct application *application = context;
    const char *attribute = text_after_nocase(name, "MY.");
    if (!attribute)
        return application->site ? macros_raw(application->site, name) : NULL;
    attr_id attr = attr_of(attribute);
    if (!attr)
        return NULL;
    struct references found = {0};
    references_of_attr(&found, attr, application->ad);
    trace_references(application, &found);

    AUTO_BUFFER struct buffer printed = {0};
    const char *text = classad_get_string(application->ad, attr, NULL);
    if (!text && !classad_print_attr(application->ad, attr, CLASSAD_OLD, &printed))
        return NULL;
    return lend_as_text(application, text ?: printed.data);
}

static bool evaluate(struct application *application, const char *text, const struct classad *target,
                     struct value *value, struct expr **expr, struct error *err)
{
    if (!(*expr = expr_parse(text, CLASSAD_OLD, err)))
        return false;
    struct references found = {0};
    references_of_expr(&found, *expr, application->ad);
    trace_references(application, &found);
    *value = eval_expr(application->evaluator, *expr, application->ad, target);
    return true;
}

static attr_id name_attribute(struct application *application, const char *name, struct error *err)
{
    attr_id attr = text_is_name(name) ? attr_of(name) : 0;
    if (attr)
        attr_set_add(&application->trace->attrs, attr);
    else
        error_set(err, ERROR_INVALID, "'%.200s' cannot be the name of an attribute", name);
    return attr;
}

static bool do_set(struct application *application, const char *name, const char *rest, struct error *err)
{
    attr_id attr = name_attribute(application, name, err);
    return attr && classad_set_parsed(application->ad, attr, rest, err);
}

static bool do_default(struct application *application, const char *name, const char *rest, struct error *err)
{
    attr_id attr = name_attribute(application, name, err);
    bool is_set = attr && classad_has(application->ad, attr) &&
                  (!classad_is_literal(application->ad, attr) ||
                   eval_attr(application->evaluator, attr, application->ad, NULL).type != VALUE_UNDEFINED);
    return is_set || do_set(application, name, rest, err);
}

static bool do_evalset(struct application *application, const char *name, const char *rest, struct error *err)
{
    AUTO_EXPR struct expr *expr = NULL, *literal = NULL;
    AUTO_BUFFER struct buffer text = {0};
    struct value value;
    attr_id attr = name_attribute(application, name, err);
    if (!attr || !evaluate(application, rest, NULL, &value, &expr, err))
        return false;
    value_print(value, CLASSAD_NEW, &text);
    if ((literal = expr_parse(buffer_text(&text), CLASSAD_NEW, err)))
        classad_set_expr(application->ad, attr, literal);
    return literal;
}

static bool do_evalmacro(struct application *application, const char *name, const char *rest,
                         struct error *err)
{
    AUTO_EXPR struct expr *expr = NULL;
    AUTO_BUFFER struct buffer text = {0};
    struct value value;
    if (!macro_name_is_valid(name))
        return error_set(err, ERROR_INVALID, "'%.200s' cannot be the name of a macro", name);
    if (!evaluate(application, rest, NULL, &value, &expr, err))
        return false;
    value.type == VALUE_STRING ? buffer_add_text(&text, value.string)
                               : value_print(value, CLASSAD_OLD, &text);
    return macros_set(application->macros, name, lend_as_text(application, buffer_text(&text)),
                      (struct macro_origin){"EVALMACRO", 0}, err);
}

/* The name that the pattern makes of this one; undefined if it does not match, and an error if it is bad. */
static struct value rewrite_name(struct evaluator *evaluator, const char *pattern, const char *name,
                                 const char *replacement)
{
    AUTO_AD struct classad *arguments = classad_new(NULL);
    classad_set_string(arguments, ATTR("Pattern"), pattern);
    classad_set_string(arguments, ATTR("Name"), name);
    classad_set_string(arguments, ATTR("Replacement"), replacement);
    AUTO_EXPR struct expr *expr =
        expr_parse("regexp(Pattern, Name, \"i\") ? regexps(Pattern, Name, Replacement, \"i\") : undefined",
                   CLASSAD_OLD, &(struct error){0});
    return eval_expr(evaluator, expr, arguments, NULL);
}

static bool move_one(struct application *application, attr_id from, const char *to, bool keeps,
                     struct error *err)
{
    attr_id attr = to ? name_attribute(application, to, err) : 0;
    if (to && !attr)
        return false;
    if (attr)
        classad_copy_attr(application->ad, attr, application->ad, from);
    if (!keeps && attr_key(attr) != attr_key(from))
        classad_delete(application->ad, from);
    return true;
}

/* "from" is a name or /a pattern/, and "to" is NULL to make no copy. */
static bool move(struct application *application, const char *from, const char *to, bool keeps,
                 struct error *err)
{
    const char *end = *from == '/' ? strrchr(from + 1, '/') : NULL;
    if (!end) {
        attr_id attr = name_attribute(application, from, err);
        return attr && move_one(application, attr, to, keeps, err);
    }
    AUTO_FREE char *pattern = xstrndup(from + 1, (size_t)(end - from - 1));
    if (rewrite_name(application->evaluator, pattern, "", "").type == VALUE_ERROR)
        return error_set(err, ERROR_INVALID, "the pattern is not a regular expression");
    if (!strings_contain(&application->trace->patterns, pattern))
        strings_add(&application->trace->patterns, pattern);
    AUTO_AD struct classad *before = classad_flat_copy(application->ad);
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(before, &at));) {
        struct value name = rewrite_name(application->evaluator, pattern, attr_name(attr), to ?: "");

        if (name.type == VALUE_STRING && !move_one(application, attr, to ? name.string : NULL, keeps, err))
            return false;
    }
    return true;
}

static bool do_copy(struct application *application, const char *name, const char *rest, struct error *err)
{
    return move(application, name, rest, true, err);
}

static bool do_rename(struct application *application, const char *name, const char *rest, struct error *err)
{
    return move(application, name, rest, false, err);
}

static bool do_delete(struct application *application, const char *name, const char *rest, struct error *err)
{
    return *rest ? error_set(err, ERROR_INVALID, "DELETE takes one attribute or /pattern/")
                 : move(application, name, NULL, false, err);
}

static const struct command {
    const char *word;
    /* NULL if it was dealt with when the transform was made, or says nothing. */
    bool (*run)(struct application *application, const char *name, const char *rest, struct error *err);
} commands[] = {
    {"SET", do_set},    {"DEFAULT", do_default}, {"EVALSET", do_evalset}, {"EVALMACRO", do_evalmacro},
    {"COPY", do_copy},  {"RENAME", do_rename},   {"DELETE", do_delete},   {"REQUIREMENTS", NULL},
    {"UNIVERSE", NULL}, {"NAME", NULL},          {"TRANSFORM", NULL},
};

/* Cuts the first word off, and any "=" after it. */
static char *take_word(char **text)
{
    char *word = *text, *end = word + strcspn(word, " \t=");
    char *rest = end + strspn(end, " \t");
    rest += *rest == '=' && rest[1] != '=';
    *end = '\0';
    *text = rest == end ? end : text_trim(rest);
    return word;
}

static bool run_statement(void *context, char *statement, struct source *source, struct error *err)
{
    (void)source;
    struct application *application = context;
    const char *word = take_word(&statement);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++) {
        if (!text_equal_nocase(command->word, word))
            continue;
        AUTO_BUFFER struct buffer expanded = {0};
        if (!command->run)
            return true;
        if (!macros_expand(application->macros, statement, &expanded, &application->trace->is_open, err))
            return false;
        buffer_add_text(&expanded, "");
        char *rest = text_trim(expanded.data);
        const char *name = take_word(&rest);
        return command->run(application, name, rest, err) ||
               error_prefix(err, "%s %.200s", command->word, name);
    }
    return error_set(
        err, ERROR_INVALID,
        "'%.200s' is not a transform's command: use SET, DEFAULT, EVALSET, EVALMACRO, COPY, RENAME, "
        "DELETE or REQUIREMENTS",
        word);
}

static bool is_wanted(const struct transform *transform, struct application *application, bool *wanted,
                      struct error *err)
{
    *wanted = true;
    for (size_t i = 0; i < transform->requirements.count && *wanted; i++) {
        AUTO_BUFFER struct buffer text = {0};
        AUTO_EXPR struct expr *expr = NULL;
        struct value value;
        if (!macros_expand(application->macros, transform->requirements.items[i], &text,
                           &application->trace->is_open, err) ||
            !evaluate(application, buffer_text(&text), transform->is_old_form ? application->ad : NULL,
                      &value, &expr, err))
            return error_prefix(err, "%s: REQUIREMENTS", transform->name);
        *wanted = value_to_bool(value, false);
    }
    return true;
}

bool transform_apply(const struct transform *transform, const struct macros *site,
                     struct evaluator *evaluator, struct classad *ad, struct transform_trace *trace,
                     struct error *err)
{
    struct application application = {.site = site, .evaluator = evaluator, .ad = ad, .trace = trace};
    application.macros =
        macros_new(&(struct macro_scope){.fallback = look_up, .context = &application, .ad = ad});
    struct statement_reader reader = {
        .macros = application.macros, .other = run_statement, .context = &application};
    AUTO_SOURCE struct source source = {0};
    bool wanted = false;
    bool is_done =
        is_wanted(transform, &application, &wanted, err) &&
        (!wanted || (source_from_text(&source, transform->name, bytes_of_text(transform->text), err) &&
                     statements_read(&reader, &source, err)));
    macros_free(application.macros);
    strings_release(&application.lent);
    return is_done;
}

static bool add_universe(struct transform *transform, const char *name, struct error *err)
{
    int64_t number = text_equal_nocase(name, "vanilla")     ? UNIVERSE_VANILLA
                     : text_equal_nocase(name, "scheduler") ? UNIVERSE_SCHEDULER
                     : text_equal_nocase(name, "local")     ? UNIVERSE_LOCAL
                                                            : 0;
    if (!number && !text_to_int(name, &number))
        return error_set(err, ERROR_INVALID, "UNIVERSE must be vanilla, scheduler, local or a number");
    VEC_PUSH(&transform->requirements, xasprintf("JobUniverse == %lld", (long long)number));
    return true;
}

static bool note_statement(struct transform *transform, char *statement, struct error *err)
{
    const char *after = statement + strcspn(statement, " \t=:");
    if (after[strspn(after, " \t")] == '=')
        return true;
    AUTO_FREE char *word = xstrndup(statement, (size_t)(after - statement));
    after += strspn(after, " \t");
    if (text_equal_nocase(word, "REQUIREMENTS"))
        strings_add(&transform->requirements, after);
    if (text_equal_nocase(word, "include") || (text_equal_nocase(word, "TRANSFORM") && *after))
        return error_set(err, ERROR_INVALID, "'%s %.100s' cannot be used here", word, after);
    return !text_equal_nocase(word, "UNIVERSE") || add_universe(transform, after, err);
}

struct transform *transform_new(const char *name, const char *text, struct error *err)
{
    CLEANUP(transform_free) struct transform *transform = NEW(struct transform);
    transform->name = xstrdup(name);
    transform->is_old_form = text[strspn(text, WHITE_SPACE)] == '[';
    AUTO_BUFFER struct buffer statements = {0};
    if (!transform->is_old_form) {
        buffer_add_text(&statements, text);
    } else if (!old_form_translate(text, &statements, err)) {
        error_prefix(err, "%s", name);
        return NULL;
    }
    AUTO_SOURCE struct source source = {0};
    if (!source_from_text(&source, name, buffer_bytes(&statements), err))
        return NULL;
    for (char *statement = NULL; (statement = source_next_statement(&source));) {
        if (!note_statement(transform, statement, err)) {
            error_prefix(err, "%s, line %d", name, source.line);
            return NULL;
        }
    }
    transform->text = buffer_take(&statements);
    return TAKE(transform);
}

void transform_free(struct transform *transform)
{
    if (!transform)
        return;
    strings_release(&transform->requirements);
    free(transform->name);
    free(transform->text);
    free(transform);
}

bool transform_trace_covers(const struct transform_trace *trace, struct evaluator *evaluator, attr_id attr)
{
    bool is_covered = trace->is_open || attr_set_contains(&trace->attrs, attr);
    for (size_t i = 0; i < trace->patterns.count && !is_covered; i++)
        is_covered =
            rewrite_name(evaluator, trace->patterns.items[i], attr_name(attr), "").type == VALUE_STRING;
    return is_covered;
}

void transform_trace_release(struct transform_trace *trace)
{
    attr_set_release(&trace->attrs);
    strings_release(&trace->patterns);
    *trace = (struct transform_trace){0};
}
