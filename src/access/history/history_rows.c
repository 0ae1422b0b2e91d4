#include "access/history/history_rows.h"

#include "access/history/history_index.h"
#include "classad/codec.h"

enum {
    ROW_BYTES = 16 * 1024 /* a look-up of one job reads its whole row */
};

static bool joins_row(const struct job *job, const struct job *first, const struct retired_jobs *row,
                      struct buffer *ads)
{
    if (job->latent || job_key(job) != job_key(first) + row->count || row->count == HISTORY_ROW_JOBS ||
        ads->size >= ROW_BYTES)
        return false;
    struct history_times times = history_times_of(job->ad);
    return times.finished == row->times.finished && times.completed == row->times.completed &&
           classad_encode_after(job->ad, first->ad, ads);
}

void history_rows_write(struct job *const *jobs, size_t count, struct buffer *batch)
{
    AUTO_BUFFER struct buffer ads = {0};
    for (size_t at = 0; at < count;) {
        const struct job *first = jobs[at++];
        if (first->latent) {
            batch_delete_job(batch, job_id_of(first));
            continue;
        }
        struct retired_jobs row = {.first = job_id_of(first),
                                   .count = 1,
                                   .owner = first->cluster->owner->name,
                                   .times = history_times_of(first->ad)};
        buffer_truncate(&ads, 0);
        classad_encode(first->ad, &ads);
        for (; at < count && joins_row(jobs[at], first, &row, &ads); at++)
            row.count++;
        row.ads = buffer_bytes(&ads);
        batch_retire_jobs(batch, &row);
    }
}

bool history_row_read(const struct history_row *row, struct classad *cluster, struct row_ads *ads,
                      struct error *err)
{
    struct unpacker in = unpacker_of(row->ads);
    AUTO_AD struct classad *first = classad_decode(&in, cluster, err);
    if (!first)
        return false;
    /* Each job's ad may be changed without changing another's. */
    ads->items[ads->count++] = unpacker_has_more(&in) ? classad_new(first) : classad_ref(first);
    while (unpacker_has_more(&in) && ads->count < HISTORY_ROW_JOBS)
        if (!(ads->items[ads->count++] = classad_decode(&in, first, err)))
            return false;
    return (!unpacker_has_more(&in) && row->kept <= ads->count) ||
           error_set(err, ERROR_INVALID, "its row has the wrong number of jobs");
}

void row_ads_release(struct row_ads *ads)
{
    while (ads->count)
        classad_unref(ads->items[--ads->count]);
}
