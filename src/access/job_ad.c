#include "access/job_ad.h"

#include <assert.h>

#include "base/job.h"
#include "classad/codec.h"
#include "classad/print.h"

static bool is_among(attr_id attr, const attr_id *list, size_t count)
{
    uint32_t key = attr_key(attr);
    for (size_t i = 0; i < count; i++)
        if (attr_key(list[i]) == key)
            return true;
    return false;
}

bool job_ad_is_ours(attr_id attr)
{
    const attr_id ours[] = {ATTR("ClusterId"),       ATTR("ProcId"),
                            ATTR("Owner"),           ATTR("User"),
                            ATTR("QDate"),           ATTR("GlobalJobId"),
                            ATTR("MyType"),          ATTR("TotalSubmitProcs"),
                            ATTR("NumShadowStarts"), ATTR("EnteredCurrentStatus"),
                            ATTR("OwnerUid")};
    return is_among(attr, ours, COUNT_OF(ours));
}

bool job_ad_is_protected(attr_id attr)
{
    const attr_id fixed[] = {ATTR("JobStatus"), ATTR("JobUniverse"), ATTR("JobMaterializeDate"),
                             ATTR("JobMaterializePaused")};
    return job_ad_is_ours(attr) || is_among(attr, fixed, COUNT_OF(fixed));
}

bool job_ad_check_edit(const struct classad *changes, struct error *err)
{
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(changes, &at));)
        if (job_ad_is_protected(attr))
            return error_set(err, ERROR_DENIED, "%s cannot be edited, so nothing was changed",
                             attr_name(attr));
    return true;
}

bool job_ad_has_room(const struct classad *ad, const struct classad *changes)
{
    AUTO_BUFFER struct buffer encoded = {0};
    classad_encode(ad, &encoded);
    classad_encode(changes, &encoded);
    return encoded.size <= JOB_AD_MAX_BYTES;
}

bool job_ad_is_locked(const struct config *config, const struct classad *job, attr_id attr,
                      bool is_administrator)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_string(config, KNOB_IMMUTABLE_JOB_ATTRS), LIST_SEPARATORS);
    if (!is_administrator)
        strings_split(&names, config_string(config, KNOB_PROTECTED_JOB_ATTRS), LIST_SEPARATORS);
    return strings_contain_nocase(&names, attr_name(attr)) && classad_has(job, attr);
}

bool job_ad_locks_any(const struct config *config, const struct classad *job, const struct classad *changes,
                      bool is_administrator)
{
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(changes, &at));)
        if (job_ad_is_locked(config, job, attr, is_administrator))
            return true;
    return false;
}

/* To a quarter of a power of ten: 4,972 becomes 5,000, and 5,012 becomes 7,500. */
int64_t job_ad_round_size(int64_t size)
{
    if (size < 5 || size > INT64_MAX / 100)
        return size;
    int64_t power = 10;
    while (size >= 5 * power)
        power *= 10;
    int64_t quarters = (4 * size + power - 1) / power;
    return (quarters * power + 3) / 4;
}

void job_ad_set_size(struct classad *ad, attr_id rounded, attr_id raw, int64_t size)
{
    classad_set_int(ad, raw, size);
    classad_set_int(ad, rounded, job_ad_round_size(size));
}

static void round_own(struct classad *ad, attr_id rounded, attr_id raw)
{
    int64_t size = classad_overrides(ad, rounded) && classad_is_literal(ad, rounded)
                       ? classad_get_int(ad, rounded, -1)
                       : -1;
    if (size >= 0)
        job_ad_set_size(ad, rounded, raw, size);
}

void job_ad_round_sizes(struct classad *ad)
{
    round_own(ad, ATTR("ImageSize"), ATTR("ImageSize_RAW"));
    round_own(ad, ATTR("ExecutableSize"), ATTR("ExecutableSize_RAW"));
    round_own(ad, ATTR("DiskUsage"), ATTR("DiskUsage_RAW"));
    round_own(ad, ATTR("ResidentSetSize"), ATTR("ResidentSetSize_RAW"));
}

void job_ad_set_global_id_rule(struct classad *cluster, const char *access_name)
{
    AUTO_BUFFER struct buffer rule = {0};
    buffer_add_text(&rule, "strcat(");
    value_print((struct value){.type = VALUE_STRING, .string = access_name}, CLASSAD_NEW, &rule);
    buffer_add_text(&rule, ", \"#\", ClusterId, \".\", ProcId, \"#\", QDate)");
    struct error err;
    AUTO_EXPR struct expr *expr = expr_parse(buffer_text(&rule), CLASSAD_NEW, &err);
    assert(expr);
    classad_set_expr(cluster, ATTR("GlobalJobId"), expr);
}

bool job_ad_shows_global_id(const struct attr_set *projection)
{
    return !projection->count || attr_set_contains(projection, ATTR("GlobalJobId"));
}

void job_ad_name_globally(struct evaluator *evaluator, struct classad *ad)
{
    if (classad_overrides(ad, ATTR("GlobalJobId")))
        return;
    struct value id = eval_attr(evaluator, ATTR("GlobalJobId"), ad, NULL);
    if (id.type == VALUE_STRING)
        classad_set_string(ad, ATTR("GlobalJobId"), id.string);
}

int64_t job_ad_add_int(struct classad *ad, attr_id attr, int64_t amount)
{
    int64_t before = classad_get_int(ad, attr, 0);
    int64_t sum = MIN(before, INT64_MAX - amount) + amount;
    classad_set_int(ad, attr, sum);
    return sum;
}

int64_t job_ad_increment(struct classad *ad, attr_id attr)
{
    return job_ad_add_int(ad, attr, 1);
}

void job_ad_add_real(struct classad *ad, attr_id attr, double amount)
{
    if (amount != 0 || !classad_has(ad, attr))
        classad_set_real(ad, attr, classad_get_real(ad, attr, 0) + amount);
}

void job_ad_rename(struct classad *ad, attr_id from, attr_id to)
{
    if (classad_copy_attr(ad, to, ad, from))
        classad_delete(ad, from);
}

int64_t job_ad_seconds(const struct classad *ad, attr_id attr)
{
    int64_t seconds = classad_get_int(ad, attr, 0);
    return MAX(MIN(seconds, INT64_MAX / 4), 0);
}

bool job_ad_awaits_input(const struct classad *job)
{
    return classad_get_int(job, ATTR("JobStatus"), 0) == JOB_HELD &&
           classad_get_int(job, ATTR("HoldReasonCode"), 0) == HOLD_SPOOLING_INPUT;
}
