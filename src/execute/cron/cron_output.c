#include "execute/cron/cron_output.h"

#include <ctype.h>

#include "base/text.h"

static void deliver(struct cron_output *output, const char *tag)
{
    AUTO_AD struct classad *ad = TAKE(output->ad) ?: classad_new(NULL);
    output->on_ad(ad, tag, output->context);
}

/* A word with a colon is an option, such as "update:true". Every change is sent at once, so none matters. */
static void take_separator(struct cron_output *output, char *rest)
{
    char *tag = text_trim(rest);
    tag[strcspn(tag, LIST_SEPARATORS)] = '\0';
    deliver(output, strchr(tag, ':') ? "" : tag);
}

static bool take_attribute(struct cron_output *output, const char *line, struct error *err)
{
    const char *end = line;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    const char *equals = end + strspn(end, " \t");
    AUTO_FREE char *name = xasprintf("%s%.*s", output->prefix, (int)(end - line), line);
    if (end == line || isdigit((unsigned char)*name) || *equals != '=')
        return error_set(err, ERROR_INVALID, "it is not 'Name = value'");
    if (output->ad && classad_own_count(output->ad) == CRON_MOST_ATTRIBUTES)
        return error_set(err, ERROR_LIMIT, "an ad may have at most %d attributes", CRON_MOST_ATTRIBUTES);
    AUTO_EXPR struct expr *expr = expr_parse(equals + 1, CLASSAD_OLD, err);
    if (!expr)
        return error_prefix(err, "the value is not an expression (a string needs quotes)");
    attr_id attr = attr_of(name);
    if (!attr)
        return error_set(err, ERROR_LIMIT, "the name is too long");
    output->ad = output->ad ?: classad_new(NULL);
    classad_set_expr(output->ad, attr, expr);
    return true;
}

static bool read_line(struct cron_output *output, struct error *err)
{
    char *line = output->line.data;
    if (output->line.size > CRON_LONGEST_LINE)
        return error_set(err, ERROR_LIMIT, "it is longer than %d bytes", CRON_LONGEST_LINE);
    if (strlen(line) != output->line.size)
        return error_set(err, ERROR_INVALID, "it holds a NUL byte");
    line = text_trim(line + (text_without_mark(line) - line));
    if (*line == '-')
        take_separator(output, line + 1);
    return !*line || *line == '-' || *line == '#' || take_attribute(output, line, err);
}

static void take_line(struct cron_output *output)
{
    struct error err;
    output->line_number++;
    if (output->line.size && !read_line(output, &err) && !output->complaint)
        output->complaint = xasprintf("line %zu of its output, '%.60s', was skipped: %s", output->line_number,
                                      output->line.data, err.text);
    buffer_truncate(&output->line, 0);
}

void cron_output_feed(struct cron_output *output, struct bytes text)
{
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t size = (size_t)((newline ?: end) - at);
        buffer_add(&output->line, at, MIN(size, CRON_LONGEST_LINE + 1 - output->line.size));
        at += size + (newline != NULL);
        if (newline)
            take_line(output);
    }
}

void cron_output_finish(struct cron_output *output)
{
    take_line(output);
    if (output->ad)
        deliver(output, "");
}

void cron_output_release(struct cron_output *output)
{
    free(TAKE(output->complaint));
    classad_unref(TAKE(output->ad));
    buffer_release(&output->line);
    output->line_number = 0;
}
