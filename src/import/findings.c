#include "import/findings.h"

#include <stdarg.h>

void findings_release(struct findings *findings)
{
    VEC_FOREACH (finding, &findings->all) {
        free((*finding)->text);
        VEC_RELEASE(&(*finding)->jobs);
        free(*finding);
    }
    VEC_RELEASE(&findings->all);
    strmap_release(&findings->by_text);
}

static struct finding *finding_of(struct findings *findings, struct buffer *text)
{
    struct finding *finding = strmap_get(&findings->by_text, buffer_text(text));
    if (finding)
        return finding;
    finding = NEW(struct finding);
    finding->text = buffer_take(text);
    strmap_put(&findings->by_text, finding->text, finding);
    VEC_PUSH(&findings->all, finding);
    return finding;
}

void findings_add(struct findings *findings, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    (void)finding_of(findings, &text);
}

void findings_add_job(struct findings *findings, struct job_id job, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    __auto_type jobs = &finding_of(findings, &text)->jobs;
    size_t last = jobs->count - 1;
    if (jobs->count && jobs->items[last].first.cluster == job.cluster &&
        (int64_t)job.proc - jobs->items[last].last_proc <= 1)
        jobs->items[last].last_proc = job.proc;
    else
        VEC_PUSH(jobs, (struct job_range){job, job.proc});
}

void job_range_print(const struct job_range *range, struct buffer *out)
{
    buffer_printf(out, "%d", range->first.cluster);
    if (range->first.proc >= 0)
        buffer_printf(out, ".%d", range->first.proc);
    if (range->first.proc >= 0 && range->last_proc > range->first.proc)
        buffer_printf(out, "-" JOB_ID_FORMAT, range->first.cluster, range->last_proc);
}
