#include "manager/board.h"

#include "base/clock.h"
#include "base/heap.h"
#include "base/text.h"
#include "classad/codec.h"
#include "manager/journal.h"

enum {
    LONGEST_NAME = 512
};

struct notice {
    char *key, *type;
    struct classad *ad;
    size_t size;
    int64_t ends_at;
    uint64_t stamp;
    uint32_t place;
};

struct board {
    const struct registry *registry;
    struct strmap by_key;
    struct journal all;
    struct heap by_end;
    size_t size;
};

static bool ends_sooner(const void *a, const void *b)
{
    return ((const struct notice *)a)->ends_at < ((const struct notice *)b)->ends_at;
}

struct board *board_new(const struct registry *registry)
{
    struct board *board = NEW(struct board);
    board->registry = registry;
    board->by_key.ignore_case = true;
    board->by_end = HEAP_OF(struct notice, place, ends_sooner);
    return board;
}

static void take_down(struct board *board, struct notice *notice)
{
    strmap_remove(&board->by_key, notice->key);
    journal_remove(&board->all, &notice->stamp);
    heap_remove(&board->by_end, notice);
    board->size -= notice->size;
    classad_unref(notice->ad);
    free(notice->key);
    free(notice->type);
    free(notice);
}

static void expire(struct board *board, int64_t now)
{
    for (struct notice *notice; (notice = heap_first(&board->by_end)) && notice->ends_at <= now;)
        take_down(board, notice);
}

void board_free(struct board *board)
{
    if (!board)
        return;
    expire(board, INT64_MAX);
    strmap_release(&board->by_key);
    journal_release(&board->all);
    heap_release(&board->by_end);
    free(board);
}

static const char *name_of(const struct classad *ad)
{
    return classad_get_string(ad, ATTR("Name"), "");
}

static char *make_key(const char *type, const char *name)
{
    return xasprintf("%zu %s%s", strlen(type), type, name);
}

static bool may_post(const struct peer *peer, const char *type, struct error *err)
{
    enum role role = registry_role_of(type);
    if (role == ROLE_MANAGER || text_equal_nocase(type, "Accounting"))
        return error_set(err, ERROR_DENIED, "ads of the type %s are the manager's own", type);
    enum permission needed = role == ROLE_COUNT ? PERMISSION_DAEMON : permission_to_advertise(role);
    return peer_check_permission(peer, needed, "advertise that type of ad", err);
}

static bool check_names(const struct board *board, const char *type, const char *name, struct error *err)
{
    if (!*type || !*name)
        return error_set(err, ERROR_INVALID, "an ad needs a MyType and a Name, both plain strings");
    if (strlen(type) > LONGEST_NAME || strlen(name) > LONGEST_NAME)
        return error_set(err, ERROR_LIMIT, "an ad's MyType and Name have at most %d bytes", LONGEST_NAME);
    return !registry_has(board->registry, type, name) ||
           error_set(err, ERROR_DENIED, "a daemon advertises the %s '%s'; give the ad another name", type,
                     name);
}

static size_t size_of(const struct classad *ad)
{
    AUTO_BUFFER struct buffer encoded = {0};
    classad_encode(ad, &encoded);
    return encoded.size;
}

static bool check_room(const struct board *board, const struct notice *replaced, size_t size,
                       struct error *err)
{
    if (size > BOARD_MAX_AD_BYTES)
        return error_set(err, ERROR_LIMIT, "an advertised ad has at most %d bytes", BOARD_MAX_AD_BYTES);
    if (board->size - (replaced ? replaced->size : 0) + size > BOARD_MAX_BYTES ||
        (!replaced && board->all.count >= BOARD_MAX_ADS))
        return error_set(err, ERROR_LIMIT,
                         "the manager keeps at most %d ads of clients, and %d MiB of them; invalidate some",
                         BOARD_MAX_ADS, BOARD_MAX_BYTES >> 20);
    return true;
}

static struct notice *notice_new(struct board *board, const char *key, const char *type)
{
    struct notice *notice = NEW(struct notice);
    *notice = (struct notice){.key = xstrdup(key), .type = xstrdup(type)};
    notice->stamp = journal_add(&board->all, notice);
    strmap_put(&board->by_key, key, notice);
    return notice;
}

bool board_post(struct board *board, const struct peer *peer, const struct msg_post *post, int64_t lifetime,
                int64_t now, struct error *err)
{
    const char *type = post->ad_type, *name = name_of(post->ad);
    if (!check_names(board, type, name, err) || !may_post(peer, type, err))
        return false;
    expire(board, now);
    AUTO_FREE char *key = make_key(type, name);
    struct notice *notice = strmap_get(&board->by_key, key);
    AUTO_AD struct classad *ad = classad_flat_copy(post->merges && notice ? notice->ad : post->ad);
    if (post->merges)
        classad_update(ad, post->ad);
    AUTO_FREE char *identity = xasprintf("%s@%s", peer->user, peer->domain);
    classad_set_string(ad, ATTR("MyType"), type);
    classad_set_string(ad, ATTR("PostedBy"), identity);
    classad_set_int(ad, ATTR("LastHeardFrom"), clock_wall_seconds());
    size_t size = size_of(ad);
    if (!peer_check_ad(peer, name, ad, err) || !check_room(board, notice, size, err))
        return false;

    if (!notice)
        notice = notice_new(board, key, type);
    lifetime = classad_get_int(ad, ATTR("ClassAdLifetime"), lifetime);
    notice->ends_at = now + 1000 * MIN(MAX(lifetime, 0), INT32_MAX);
    heap_update(&board->by_end, notice);
    board->size = board->size - notice->size + size;
    notice->size = size;
    classad_unref(notice->ad);
    notice->ad = TAKE(ad);
    return true;
}

static bool speaks_for(const struct peer *peer, const struct notice *notice)
{
    return !peer->machine || name_is_on_host(name_of(notice->ad), peer->machine);
}

bool board_unpost(struct board *board, const struct peer *peer, const struct msg_unpost *unpost,
                  struct error *err)
{
    if (!may_post(peer, unpost->ad_type, err))
        return false;
    if (*unpost->name) {
        AUTO_FREE char *key = make_key(unpost->ad_type, unpost->name);
        struct notice *notice = strmap_get(&board->by_key, key);
        if (notice && speaks_for(peer, notice))
            take_down(board, notice);
        return true;
    }
    AUTO_EXPR struct expr *constraint = expr_parse(unpost->constraint, CLASSAD_OLD, err);
    if (!constraint)
        return error_prefix(err, "give the ad's Name, or Requirements that select it");
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct notice *notice = NULL;
    for (size_t at = 0; (notice = journal_next(&board->all, &at));) {
        if (!text_equal_nocase(notice->type, unpost->ad_type) || !speaks_for(peer, notice) ||
            !value_to_bool(eval_expr(evaluator, constraint, notice->ad, notice->ad), false))
            continue;
        uint64_t stamp = notice->stamp;
        take_down(board, notice);
        at = journal_after(&board->all, stamp);
    }
    return true;
}

static bool is_of_type(const struct notice *notice, const char *type)
{
    return !*type || text_equal_nocase(notice->type, type) ||
           (text_equal_nocase(type, "Generic") && registry_role_of(notice->type) == ROLE_COUNT);
}

bool board_visit_next(struct board *board, const char *ad_type, uint64_t *after, int64_t now,
                      classad_visitor *visit, void *context)
{
    expire(board, now);
    size_t at = journal_after(&board->all, *after);
    const struct notice *notice = journal_next(&board->all, &at);
    if (!notice)
        return false;
    *after = notice->stamp;
    if (is_of_type(notice, ad_type) && !registry_has(board->registry, notice->type, name_of(notice->ad)))
        (void)visit(notice->ad, context);
    return true;
}
