#include "analysis/job_kinds.h"

#include "base/job.h"
#include "classad/print.h"

void job_kinds_release(struct job_kinds *kinds)
{
    VEC_FOREACH (kind, &kinds->list) {
        VEC_FOREACH (job, &(*kind)->jobs)
            classad_unref(*job);
        VEC_RELEASE(&(*kind)->jobs);
        attr_set_release(&(*kind)->attrs);
        free(*kind);
    }
    VEC_RELEASE(&kinds->list);
    strmap_release(&kinds->by_signature);
}

static void find_reads(const struct job_kinds *kinds, const struct classad *job, struct references *reads)
{
    const attr_id always[] = {ATTR("Requirements"), ATTR("Owner"),         ATTR("JobUniverse"),
                              ATTR("RequestCpus"),  ATTR("RequestMemory"), ATTR("RequestDisk")};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        references_of_attr(reads, always[i], job);
    VEC_FOREACH (attr, &kinds->slots->reads.target)
        references_of_attr(reads, *attr, job);
    attr_id attr = 0;
    if (reads->is_open || kinds->slots->reads.is_open)
        for (size_t at = 0; (attr = classad_next(job, &at));)
            (void)attr_set_add(&reads->my, attr);
}

const struct job_kind *job_kinds_add(struct job_kinds *kinds, struct classad *job)
{
    AUTO_REFERENCES struct references reads = {0};
    find_reads(kinds, job, &reads);
    AUTO_BUFFER struct buffer signature = {0};
    VEC_FOREACH (attr, &reads.my) {
        (void)classad_print_attr(job, *attr, CLASSAD_NEW, &signature);
        buffer_add_char(&signature, '\n');
    }
    struct job_kind *kind = strmap_get(&kinds->by_signature, buffer_text(&signature));
    if (!kind) {
        kind = NEW(struct job_kind);
        kind->number = kinds->list.count;
        VEC_FOREACH (attr, &reads.my)
            if (classad_has(job, *attr))
                (void)attr_set_add(&kind->attrs, *attr);
        VEC_PUSH(&kinds->list, kind);
        (void)strmap_put(&kinds->by_signature, buffer_text(&signature), kind);
    }
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    kind->idle += status == JOB_IDLE;
    kind->running += status == JOB_RUNNING || status == JOB_TRANSFERRING_OUTPUT;
    VEC_PUSH(&kind->jobs, classad_ref(job));
    kinds->job_count++;
    return kind;
}
