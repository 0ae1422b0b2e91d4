#include "cli/dag/summary.h"

enum {
    INDENT = 2
};

#define PLAIN ""
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[1;33m"
#define FAINT "\033[2m"

struct page {
    struct buffer *out;
    bool in_colour;
    int indent;
};

static void print_summary(struct page page, const json_t *summary);

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name)) ?: "";
}

static long long number_of(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static struct page indented(struct page page)
{
    page.indent += INDENT;
    return page;
}

/* Every line of the text is indented and made harmless. */
PRINTF_LIKE(3) static void print(struct page page, const char *colour, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    bool is_coloured = page.in_colour && *colour;
    char *rest = text.data;
    for (const char *line = NULL; text.size && (line = strsep(&rest, "\n"));) {
        buffer_printf(page.out, "%*s%s", page.indent, "", is_coloured ? colour : "");
        text_add_harmless(page.out, bytes_of_text(line));
        buffer_add_text(page.out, is_coloured ? "\033[0m\n" : "\n");
    }
}

static void print_stderr(struct page page, const json_t *object)
{
    const json_t *lines = json_object_get(object, "stderr");
    if (!lines)
        return;
    print(page, FAINT, "%s%s", text_of(object, "stderr_file"),
          json_is_null(lines)      ? " cannot be read"
          : json_array_size(lines) ? " ends:"
                                   : " is empty");
    for (size_t i = 0; i < json_array_size(lines); i++)
        print(page, PLAIN, "| %s", json_string_value(json_array_get(lines, i)));
}

static void print_subdag(struct page page, const json_t *entry)
{
    const json_t *inner = json_object_get(entry, "subdag");
    if (inner)
        print_summary(indented(page), inner);
}

static void print_failure(struct page page, const json_t *entry)
{
    AUTO_BUFFER struct buffer how = {0};
    if (json_object_get(entry, "exit_code"))
        buffer_printf(&how, " with exit code %lld", number_of(entry, "exit_code"));
    else if (json_object_get(entry, "signal"))
        buffer_printf(&how, " by signal %lld", number_of(entry, "signal"));
    if (number_of(entry, "retries"))
        buffer_printf(&how, " after %lld tries", number_of(entry, "retries") + 1);
    print(page, RED, "Node %s %s%s", text_of(entry, "node"),
          json_is_true(json_object_get(entry, "stopped")) ? "was stopped" : "failed", buffer_text(&how));
    print(indented(page), PLAIN, "%s", text_of(entry, "reason"));
    print_stderr(indented(page), entry);
    print_subdag(page, entry);
}

static void print_held(struct page page, const json_t *entry)
{
    print(page, YELLOW, "Node %s is held (job %s)", text_of(entry, "node"), text_of(entry, "job"));
    print(indented(page), PLAIN, "%s", text_of(entry, "reason"));
}

static void print_troubled(struct page page, const json_t *entry)
{
    print(page, YELLOW, "Node %s is a sub-DAG with trouble", text_of(entry, "node"));
    print_subdag(page, entry);
}

static void print_each(struct page page, const json_t *list, void (*print_entry)(struct page, const json_t *))
{
    for (size_t i = 0; i < json_array_size(list); i++)
        print_entry(page, json_array_get(list, i));
}

static void print_counts(struct page page, const json_t *counts, bool was_removed)
{
    /* A DAG that is removed while held has no engine to record the end of its nodes. */
    const char *const labels[][2] = {{"failed", "failed"},
                                     {"queued", was_removed ? "removed with it" : "in the queue"},
                                     {"pre", "at a PRE script"},
                                     {"post", "at a POST script"},
                                     {"ready", "ready"},
                                     {"unready", "waiting"},
                                     {"futile", "blocked by a failure"}};
    AUTO_BUFFER struct buffer others = {0};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (number_of(counts, labels[i][0]))
            buffer_printf(&others, ", %lld %s", number_of(counts, labels[i][0]), labels[i][1]);
    if (counts)
        print(page, PLAIN, "%lld of %lld nodes done%s", number_of(counts, "done"), number_of(counts, "total"),
              buffer_text(&others));
    else
        print(page, PLAIN, "No node has started");
}

static void print_summary(struct page page, const json_t *summary)
{
    const char *state = text_of(summary, "state"), *reason = text_of(summary, "reason");
    const char *colour = text_equal(state, "succeeded") || text_equal(state, "running") ? GREEN
                         : text_equal(state, "failed") || text_equal(state, "removed")  ? RED
                                                                                        : YELLOW;
    print(page, colour, "DAG %lld (%s): %s%s%s", number_of(summary, "id"), text_of(summary, "file"), state,
          *reason ? ", " : "", reason);
    page = indented(page);
    print_counts(page, json_object_get(summary, "nodes"), text_equal(state, "removed"));
    print_stderr(page, summary);
    print_each(page, json_object_get(summary, "held"), print_held);
    if (number_of(summary, "held_omitted"))
        print(page, PLAIN, "and %lld more held jobs: -all lists them", number_of(summary, "held_omitted"));
    print_each(page, json_object_get(summary, "failed"), print_failure);
    if (number_of(summary, "failed_omitted"))
        print(page, PLAIN, "and %lld more failed nodes: -all lists them",
              number_of(summary, "failed_omitted"));
    print_each(page, json_object_get(summary, "troubled_subdags"), print_troubled);
}

void dag_summary_print(const json_t *summary, bool in_colour, struct buffer *out)
{
    print_summary((struct page){out, in_colour, 0}, summary);
}
