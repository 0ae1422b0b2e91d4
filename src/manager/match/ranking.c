#include "manager/match/ranking.h"

#include <math.h>

#include "classad/print.h"
#include "manager/match/search.h"

enum {
    PLACING_COST = 2
};

struct ranking {
    char *signature;
    size_t references;
    struct classad *job; /* the attributes in which its classes agree */
    struct ladder ladder;
    uint64_t seen_moves;
    bool read_the_clock;
};

struct ranking *ranking_hold(struct matchmaker *matchmaker, const struct classad *job)
{
    AUTO_REFERENCES struct references found = {0};
    reach_follow_job(&matchmaker->rank_reach, job, &found);
    bool reads_anything = found.is_open || matchmaker->rank_reach.reads_any_job_attr;
    AUTO_AD struct classad *part = reads_anything ? classad_flat_copy(job) : classad_new(NULL);
    VEC_FOREACH (attr, &found.my)
        classad_copy_attr(part, *attr, job, *attr);
    AUTO_BUFFER struct buffer signature = {0};
    classad_print_long(part, NULL, &signature);

    struct ranking *ranking = strmap_get(&matchmaker->rankings, buffer_text(&signature));
    if (!ranking) {
        ranking = NEW(struct ranking);
        ranking->signature = buffer_take(&signature);
        ranking->job = TAKE(part);
        strmap_put(&matchmaker->rankings, ranking->signature, ranking);
    }
    ranking->references++;
    return ranking;
}

void ranking_let_go(struct matchmaker *matchmaker, struct ranking *ranking)
{
    if (!ranking || --ranking->references)
        return;
    strmap_remove(&matchmaker->rankings, ranking->signature);
    ladder_clear(&ranking->ladder);
    classad_unref(ranking->job);
    free(ranking->signature);
    free(ranking);
}

static double score_of(struct matchmaker *matchmaker, struct ranking *ranking, struct value value,
                       double fallback)
{
    search_note_clock(matchmaker, &ranking->read_the_clock);
    double score = value_to_real(value, fallback);
    return isnan(score) ? fallback : score;
}

/* A slot for which one of the pool's ranks is not a number comes last. */
static double pool_rank(struct matchmaker *matchmaker, struct ranking *ranking, const struct expr *rank,
                        const struct slot *slot)
{
    if (!rank)
        return 0;
    return score_of(matchmaker, ranking, eval_expr(matchmaker->evaluator, rank, slot->view, ranking->job),
                    -INFINITY);
}

struct ladder_key ranking_key(struct matchmaker *matchmaker, struct ranking *ranking, const struct slot *slot)
{
    const struct match_policy *policy = &matchmaker->policy;
    struct ladder_key key = {.id = slot->id};
    struct value rank = eval_attr(matchmaker->evaluator, ATTR("Rank"), ranking->job, slot->view);
    key.scores[SCORE_JOB_RANK] = score_of(matchmaker, ranking, rank, 0);
    key.scores[SCORE_PRE_JOB_RANK] = pool_rank(matchmaker, ranking, policy->pre_job_rank, slot);
    key.scores[SCORE_POST_JOB_RANK] = pool_rank(matchmaker, ranking, policy->post_job_rank, slot);
    return key;
}

static void place(struct matchmaker *matchmaker, struct ranking *ranking, struct slot *slot)
{
    const struct rung *rung = ladder_get(&ranking->ladder, slot->id);
    struct ladder_key key =
        rung && rung->changed == slot->changed ? rung->key : ranking_key(matchmaker, ranking, slot);
    key.scores[SCORE_MACHINE] = slot->machine->score;
    ladder_put(&ranking->ladder, &key, slot, slot->changed);
}

const struct ladder *ranking_ladder(struct matchmaker *matchmaker, struct ranking *ranking)
{
    ranking->references++;
    ranking_let_go(matchmaker, matchmaker->last_ranking);
    matchmaker->last_ranking = ranking;

    size_t at = journal_after(&matchmaker->moves, ranking->seen_moves);
    for (struct slot *slot; (slot = journal_next(&matchmaker->moves, &at));) {
        place(matchmaker, ranking, slot);
        ranking->seen_moves = slot->moved;
        if ((matchmaker->budget -= PLACING_COST) <= 0)
            return NULL;
    }
    return &ranking->ladder;
}

void rankings_remove_slot(struct matchmaker *matchmaker, const struct slot *slot)
{
    struct ranking *ranking;
    for (size_t at = 0; (ranking = strmap_next(&matchmaker->rankings, &at, NULL));)
        ladder_remove(&ranking->ladder, slot->id);
}

void rankings_reset(struct matchmaker *matchmaker, bool only_if_they_read_the_clock)
{
    struct ranking *ranking;
    for (size_t at = 0; (ranking = strmap_next(&matchmaker->rankings, &at, NULL));) {
        if (only_if_they_read_the_clock && !ranking->read_the_clock)
            continue;
        ladder_clear(&ranking->ladder);
        ranking->seen_moves = 0;
        ranking->read_the_clock = false;
    }
}
