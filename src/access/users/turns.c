#include "access/users/turns.h"

#include <sys/queue.h>

#include "base/map.h"
#include "base/memory.h"

struct turn {
    uint64_t ask, detail;
    bool is_granted;
    TAILQ_ENTRY(turn) link;
};

/* A user has one while any turn is granted or awaited. */
struct line {
    void *user;
    struct intmap by_ask;
    TAILQ_HEAD(, turn) waiting;
    size_t granted;
    uint64_t waits_since; /* on the count of events */
};

struct turns {
    turns_grant *grant;
    size_t limit, granted;
    uint64_t events;
    struct intmap lines; /* by user */
};

struct turns *turns_new(turns_grant *grant)
{
    struct turns *turns = NEW(struct turns);
    turns->grant = grant;
    return turns;
}

static void line_free(struct line *line)
{
    struct turn *turn = NULL;
    for (size_t at = 0; (turn = intmap_next(&line->by_ask, &at));)
        free(turn);
    intmap_release(&line->by_ask);
    free(line);
}

void turns_free(struct turns *turns)
{
    struct line *line = NULL;
    for (size_t at = 0; (line = intmap_next(&turns->lines, &at));)
        line_free(line);
    intmap_release(&turns->lines);
    free(turns);
}

static struct line *most_deserving(const struct turns *turns)
{
    struct line *best = NULL, *line = NULL;
    for (size_t at = 0; (line = intmap_next(&turns->lines, &at));)
        if (!TAILQ_EMPTY(&line->waiting) &&
            (!best || line->granted < best->granted ||
             (line->granted == best->granted && line->waits_since < best->waits_since)))
            best = line;
    return best;
}

static void advance(struct turns *turns)
{
    for (struct line *line = NULL;
         (!turns->limit || turns->granted < turns->limit) && (line = most_deserving(turns));) {
        struct turn *turn = TAILQ_FIRST(&line->waiting);
        TAILQ_REMOVE(&line->waiting, turn, link);
        turn->is_granted = true;
        line->granted++;
        line->waits_since = ++turns->events;
        turns->granted++;
        turns->grant(line->user, turn->ask, turn->detail);
    }
}

void turns_set_limit(struct turns *turns, size_t limit)
{
    turns->limit = limit;
    advance(turns);
}

void turns_ask(struct turns *turns, void *user, uint64_t ask, uint64_t detail)
{
    struct line *line = intmap_get(&turns->lines, (uintptr_t)user);
    if (!line) {
        line = NEW(struct line);
        line->user = user;
        TAILQ_INIT(&line->waiting);
        intmap_put(&turns->lines, (uintptr_t)user, line);
    }
    if (intmap_get(&line->by_ask, ask))
        return;
    if (TAILQ_EMPTY(&line->waiting) && !line->granted)
        line->waits_since = 0; /* a newcomer goes before one whose turn has just ended */
    struct turn *turn = NEW(struct turn);
    *turn = (struct turn){.ask = ask, .detail = detail};
    intmap_put(&line->by_ask, ask, turn);
    TAILQ_INSERT_TAIL(&line->waiting, turn, link);
    advance(turns);
}

void turns_end(struct turns *turns, const void *user, uint64_t ask)
{
    struct line *line = intmap_get(&turns->lines, (uintptr_t)user);
    AUTO_FREE struct turn *turn = line ? intmap_remove(&line->by_ask, ask) : NULL;
    if (!turn)
        return;
    if (!turn->is_granted)
        TAILQ_REMOVE(&line->waiting, turn, link);
    line->granted -= turn->is_granted;
    turns->granted -= turn->is_granted;
    if (!MAP_COUNT(&line->by_ask))
        line_free(intmap_remove(&turns->lines, (uintptr_t)user));
    advance(turns);
}

void turns_end_all(struct turns *turns, const void *user)
{
    struct line *line = intmap_remove(&turns->lines, (uintptr_t)user);
    if (!line)
        return;
    turns->granted -= line->granted;
    line_free(line);
    advance(turns);
}
