#include "manager/relay.h"

#include "base/log.h"
#include "base/text.h"

struct passage {
    uint64_t ticket;
    struct caller *client;
    const struct caller *machine;
};

struct relay {
    const struct strmap *members;
    VEC(struct passage) passages;
    uint64_t last_ticket;
};

struct relay *relay_new(const struct strmap *members)
{
    struct relay *relay = NEW(struct relay);
    relay->members = members;
    return relay;
}

void relay_free(struct relay *relay)
{
    VEC_RELEASE(&relay->passages);
    free(relay);
}

/* A host's name, with or without its domain, also stands for the daemon NAME@HOST. */
static bool answers_to(const char *daemon, const char *name)
{
    const char *at = strchr(name, '@') ? NULL : strrchr(daemon, '@');
    const char *rest = text_after_nocase(at ? at + 1 : daemon, name);
    return rest && (!*rest || (*rest == '.' && !strchr(name, '.')));
}

/* The name under which the one machine that is meant has joined. */
static const char *find_machine(const struct strmap *machines, const char *name, struct error *err)
{
    if (strmap_get(machines, name))
        return name;
    const char *found = NULL, *daemon = NULL;
    for (size_t at = 0; strmap_next(machines, &at, &daemon);) {
        if (!answers_to(daemon, name))
            continue;
        if (found) {
            error_set(err, ERROR_INVALID, "'%s' could be %s or %s: give the whole name", name, found, daemon);
            return NULL;
        }
        found = daemon;
    }
    if (!found)
        error_set(err, ERROR_NOT_FOUND, "the pool has no machine '%.300s'; 'condor_status' lists them", name);
    return found;
}

void relay_order(struct relay *relay, struct caller *client, const char *user,
                 const struct msg_slot_order *order)
{
    struct error err;
    const struct strmap *machines = &relay->members[ROLE_EXECUTE];
    const char *at = strchr(order->target, '@'), *name = find_machine(machines, order->target, &err);
    bool names_slot = !name && at;
    if (names_slot)
        name = find_machine(machines, at + 1, &err);
    if (!name) {
        caller_send(client, MSG_FAILURE_OF(&err));
        return;
    }
    struct caller *machine = strmap_get(machines, name);
    AUTO_FREE char *target =
        xasprintf("%.*s%s", names_slot ? (int)(at + 1 - order->target) : 0, order->target, name);
    AUTO_FREE char *reason = *order->reason ? xstrdup(order->reason) : xasprintf("by %s", user);
    struct msg_slot_order sent = *order;
    sent.ticket = ++relay->last_ticket;
    sent.target = target;
    sent.reason = reason;
    VEC_PUSH(&relay->passages, (struct passage){sent.ticket, client, machine});
    log_info("Passing an order from %s to %s", user, target);
    caller_send(machine, MSG_FROM(slot_order, sent));
}

static void pass_back(struct relay *relay, const struct caller *machine, uint64_t ticket,
                      const struct message *answer)
{
    for (size_t i = 0; i < relay->passages.count; i++) {
        const struct passage *passage = &relay->passages.items[i];
        if (passage->ticket != ticket || passage->machine != machine)
            continue;
        caller_send(passage->client, answer);
        VEC_SWAP_REMOVE(&relay->passages, i);
        return;
    }
}

void relay_answer(struct relay *relay, const struct caller *machine, const struct msg_slots_ordered *answer)
{
    pass_back(relay, machine, answer->ticket,
              *answer->refusal ? MSG(failure, .kind = ERROR_INVALID, .text = answer->refusal)
                               : MSG_FROM(slots_ordered, *answer));
}

/* Any reader may ask, so each gets one question at a time. */
static bool may_ask(const struct relay *relay, const struct caller *client, uint64_t role, struct error *err)
{
    VEC_FOREACH (passage, &relay->passages)
        if (passage->client == client)
            return error_set(err, ERROR_LIMIT, "wait for one answer before asking again");
    return role == ROLE_MASTER || role == ROLE_EXECUTE ||
           error_set(err, ERROR_INVALID, "ask that daemon itself");
}

void relay_question(struct relay *relay, struct caller *client, const struct msg_ask_settings *question)
{
    struct error err;
    const char *name = may_ask(relay, client, question->role, &err)
                           ? find_machine(&relay->members[question->role], question->target, &err)
                           : NULL;
    if (!name) {
        caller_send(client, MSG_FAILURE_OF(&err));
        return;
    }
    struct caller *daemon = strmap_get(&relay->members[question->role], name);
    VEC_PUSH(&relay->passages, (struct passage){++relay->last_ticket, client, daemon});
    caller_send(daemon, MSG(ask_settings, .ticket = relay->last_ticket));
}

void relay_settings(struct relay *relay, const struct caller *daemon, const struct msg_settings *answer)
{
    pass_back(relay, daemon, answer->ticket, MSG_FROM(settings, *answer));
}

void relay_forget(struct relay *relay, const struct caller *caller)
{
    for (size_t i = relay->passages.count; i--;) {
        const struct passage *passage = &relay->passages.items[i];
        if (passage->machine == caller && passage->client != caller)
            caller_send(passage->client, MSG(failure, .kind = ERROR_UNAVAILABLE,
                                             .text = "the machine left the pool before it answered"));
        if (passage->machine == caller || passage->client == caller)
            VEC_SWAP_REMOVE(&relay->passages, i);
    }
}
