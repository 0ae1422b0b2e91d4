#include "manager/caller.h"

#include "base/clock.h"
#include "base/log.h"
#include "manager/bookkeeper.h"
#include "manager/defrag.h"
#include "manager/enrolment.h"
#include "manager/listing.h"
#include "manager/match/explain.h"
#include "manager/relay.h"

struct caller {
    struct manager *manager;
    struct conn *conn;
    LIST_ENTRY(caller) link;
    struct listing *listing;

    /* Once it has joined. */
    enum role role;
    char *name, *address, *serves;
    struct advertiser *advertiser;
    struct machine *machine;     /* of an execute daemon */
    struct access_point *access; /* of an access point */
    struct defrag *defrag;       /* of a master that lists DEFRAG */
    struct strmap summoned;      /* the machines that an access point waits for, as a set */
};

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_MASTER] = "master",
    [ROLE_ACCESS] = "access point",
    [ROLE_EXECUTE] = "execute machine",
};

void caller_send(struct caller *caller, const struct message *message)
{
    conn_send(caller->conn, message);
}

void caller_send_significant(struct caller *caller)
{
    AUTO_BUFFER struct buffer names = {0};
    VEC_FOREACH (attr, matchmaker_significant(caller->manager->matchmaker))
        buffer_printf(&names, "%s%s", names.size ? " " : "", attr_name(*attr));
    caller_send(caller, MSG(significant, buffer_text(&names)));
}

static void pass_on_summons(struct caller *access, struct caller *machine)
{
    if (machine && strmap_remove(&access->summoned, machine->name))
        caller_send(machine, MSG(dial_access, access->name, access->address));
}

static void welcome(struct caller *caller)
{
    struct manager *manager = caller->manager;
    if (caller->role == ROLE_ACCESS) {
        caller->access = access_point_add(manager->matchmaker, caller->name, caller->address);
        caller_send_significant(caller);
        enrolment_send_revocation(manager, caller);
    } else if (caller->role == ROLE_EXECUTE) {
        caller->machine = machine_add(manager->matchmaker, caller, caller->serves);
        quarantine_join(manager->quarantine, caller->name);
        alarm_soon(manager->quarantine_check);
        struct caller *access;
        for (size_t at = 0; (access = strmap_next(&manager->members[ROLE_ACCESS], &at, NULL));)
            pass_on_summons(access, caller);
    }
}

static bool join(struct caller *caller, const struct msg_join *message, struct error *err)
{
    struct manager *manager = caller->manager;
    const struct peer *peer = conn_peer(caller->conn);
    if (caller->name)
        return error_set(err, ERROR_INVALID, "%s has joined already", caller->name);
    if (message->role >= ROLE_COUNT || !role_names[message->role] || !*message->name)
        return error_set(err, ERROR_INVALID,
                         "only a master, access point or execute machine with a name can join");
    if (!peer_check_daemon(peer, (enum role)message->role, message->name, err))
        return false;
    const struct caller *other = strmap_get(&manager->members[message->role], message->name);
    if (other)
        return error_set(err, ERROR_DENIED,
                         "the pool already has the %s '%s', at %s; give one of them another name, as with "
                         "NETWORK_HOSTNAME",
                         role_names[message->role], message->name, conn_peer(other->conn)->address);

    caller->role = (enum role)message->role;
    caller->name = xstrdup(message->name);
    caller->address = xstrdup(message->address);
    caller->serves = peer->serves ? xstrdup(peer->serves) : NULL;
    caller->advertiser = advertiser_new(manager->registry, caller->role, caller->name);
    strmap_put(&manager->members[caller->role], caller->name, caller);
    log_info("The %s %s has joined from %s", role_names[caller->role], caller->name, peer->address);
    welcome(caller);
    return true;
}

static bool query(struct caller *caller, const struct msg_query *message, struct error *err)
{
    if (caller->listing && !listing_is_finished(caller->listing))
        return error_set(err, ERROR_INVALID, "a query came before the last one was answered");
    listing_free(caller->listing);
    caller->listing = listing_start(caller->manager, caller->conn, message, err);
    if (!caller->listing)
        caller_send(caller, MSG_FAILURE_OF(err));
    return true;
}

static void change_board(struct caller *caller, const struct message *message)
{
    struct manager *manager = caller->manager;
    const struct peer *peer = conn_peer(caller->conn);
    int64_t lifetime = config_int(manager->service->config, KNOB_CLASSAD_LIFETIME);
    struct error err;
    bool ok = message->type == MSG_POST
                  ? board_post(manager->board, peer, &message->post, lifetime, clock_steady_ms(), &err)
                  : board_unpost(manager->board, peer, &message->unpost, &err);
    caller_send(caller, ok ? MSG(ok) : MSG_FAILURE_OF(&err));
}

static void relay_to_master(struct caller *caller, const struct message *message)
{
    const char *host = message->control.host;
    struct caller *master = strmap_get(&caller->manager->members[ROLE_MASTER], host);
    if (master) {
        log_info("Passing an order from %s to the master %s", conn_peer(caller->conn)->user, master->name);
        caller_send(master, message);
        caller_send(caller, MSG(ok));
    } else {
        struct error err;
        error_fill(&err, ERROR_NOT_FOUND,
                   "the pool has no master named '%s'; 'condor_status -master' lists them", host);
        caller_send(caller, MSG_FAILURE_OF(&err));
    }
}

static void explain_named_machine(const struct manager *manager, const char *name, struct classad *facts)
{
    const struct strmap *machines = &manager->members[ROLE_EXECUTE];
    const char *at = strchr(name, '@');
    const struct caller *member = strmap_get(machines, name) ?: strmap_get(machines, at ? at + 1 : name);
    classad_set_bool(facts, ATTR("HasMaster"), strmap_get(&manager->members[ROLE_MASTER], name) != NULL);
    classad_set_bool(facts, ATTR("IsAbsent"), explain_is_absent(manager->matchmaker, name));
    if (!member)
        return;
    explain_machine(member->machine, name, facts);
    int64_t opens_at = quarantine_ends_at(manager->quarantine, member->name);
    if (opens_at)
        classad_set_int(facts, ATTR("QuarantineLeft"), (opens_at - clock_steady_ms()) / 1000);
}

static void explain(struct caller *caller, const struct message *message)
{
    AUTO_AD struct classad *facts = classad_new(NULL);
    if (message->type == MSG_EXPLAIN_CLASS)
        explain_class(caller->manager->matchmaker, &message->explain_class, facts);
    else
        explain_named_machine(caller->manager, message->explain_machine.name, facts);
    caller_send(caller, MSG(explanation, facts));
}

static bool advertise(struct caller *caller, const struct msg_advertise *message, struct error *err)
{
    if (!peer_check_ad(conn_peer(caller->conn), message->name, message->ad, err))
        return false;
    struct classad *ad = advertiser_put(caller->advertiser, message, err);
    if (ad && caller->machine)
        machine_put_slot(caller->machine, message->name, message->parent, ad);
    return ad != NULL;
}

static void withdraw(struct caller *caller, const struct msg_withdraw *message)
{
    advertiser_withdraw(caller->advertiser, message->ad_type, message->name);
    if (caller->machine && text_equal_nocase(message->ad_type, "Machine"))
        machine_drop_slot(caller->machine, message->name);
}

static bool hear_machine(struct caller *caller, const struct message *message, struct error *err)
{
    switch (message->type) {
    case MSG_GRANT_SETTLED:
        if (!message->grant_settled.accepted)
            log_info("%s refused a grant: %s", caller->name, message->grant_settled.reason);
        machine_settled(caller->machine, message->grant_settled.grant, message->grant_settled.accepted,
                        clock_steady_ms());
        return true;
    case MSG_SLOTS_LISTED:
        machine_has_reported(caller->machine, caller->name);
        return true;
    case MSG_SLOTS_ORDERED:
        relay_answer(caller->manager->relay, caller, &message->slots_ordered);
        return true;
    case MSG_GRANT_UNDELIVERED:
        log_warning("%s cannot reach an access point: %s", caller->name, message->grant_undelivered.reason);
        machine_could_not_deliver(caller->machine, message->grant_undelivered.grant, clock_steady_ms());
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static void shun(const struct caller *caller, const struct msg_shun *message)
{
    const struct caller *shunned = strmap_get(&caller->manager->members[ROLE_EXECUTE], message->machine);
    if (shunned)
        access_point_shun(caller->access, message->class_id, shunned->machine,
                          clock_steady_ms() + (int64_t)MIN(message->ms, INT32_MAX));
}

static bool has_alternative(const struct caller *caller, const struct msg_alternative_ask *ask)
{
    AUTO_STRINGS struct strings except = {0};
    strings_split(&except, ask->except, ",");
    const struct caller *other = NULL;
    for (size_t at = 0; (other = strmap_next(&caller->manager->members[ROLE_EXECUTE], &at, NULL));)
        if (machine_could_run(other->machine, caller->access, ask->job) &&
            !strings_contain(&except, other->name))
            return true;
    return false;
}

static void hear_suspicion(struct manager *manager, const struct msg_suspicion *suspicion)
{
    if (strmap_get(&manager->members[ROLE_EXECUTE], suspicion->machine))
        quarantine_hear(manager->quarantine, suspicion, clock_steady_ms());
    alarm_soon(manager->quarantine_check);
}

static bool hear_access_point(struct caller *caller, const struct message *message, struct error *err)
{
    switch (message->type) {
    case MSG_CLASS_DEFINE:
        access_point_define(caller->access, &message->class_define);
        return true;
    case MSG_CLASS_DEMAND:
        return access_point_demand(caller->access, &message->class_demand) ||
               error_set(err, ERROR_INVALID, "demand for a class that is not defined");
    case MSG_CLASS_FORGET:
        access_point_forget(caller->access, message->class_forget.class_id);
        return true;
    case MSG_GRANT_SEEN:
        access_point_saw_grant(caller->access, message->grant_seen.grant);
        return true;
    case MSG_SHUN:
        shun(caller, &message->shun);
        return true;
    case MSG_ALTERNATIVE_ASK:
        caller_send(caller, MSG(alternative_answer, has_alternative(caller, &message->alternative_ask)));
        return true;
    case MSG_SUSPICION:
        hear_suspicion(caller->manager, &message->suspicion);
        return true;
    case MSG_SUMMON:
        strmap_put(&caller->summoned, message->summon.machine, caller);
        pass_on_summons(caller, strmap_get(&caller->manager->members[ROLE_EXECUTE], message->summon.machine));
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static bool hear_member(struct caller *caller, const struct message *message, struct error *err)
{
    alarm_soon(caller->manager->round);
    if (message->type == MSG_ADVERTISE)
        return advertise(caller, &message->advertise, err);
    if (message->type == MSG_WITHDRAW) {
        withdraw(caller, &message->withdraw);
        return true;
    }
    if (message->type == MSG_DEFRAG && caller->role == ROLE_MASTER) {
        if (!caller->defrag)
            caller->defrag = defrag_new(caller->manager, caller->name);
        return defrag_configure(caller->defrag, &message->defrag, err);
    }
    if (caller->machine)
        return hear_machine(caller, message, err);
    return caller->access ? hear_access_point(caller, message, err) : message_unexpected(message, err);
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct caller *caller = context;
    manager_note_time(caller->manager);
    switch (message->type) {
    case MSG_ACCOUNT_EDIT:
        bookkeeper_edit(caller->manager->bookkeeper, caller, conn_peer(conn)->user, &message->account_edit);
        return true;
    case MSG_QUERY:
        return query(caller, &message->query, err);
    case MSG_EXPLAIN_CLASS:
    case MSG_EXPLAIN_MACHINE:
        explain(caller, message);
        return true;
    case MSG_POST:
    case MSG_UNPOST:
        change_board(caller, message);
        return true;
    case MSG_CONTROL:
        relay_to_master(caller, message);
        return true;
    case MSG_SLOT_ORDER:
        relay_order(caller->manager->relay, caller, conn_peer(conn)->user, &message->slot_order);
        return true;
    case MSG_ASK_SETTINGS:
        relay_question(caller->manager->relay, caller, &message->ask_settings);
        return true;
    case MSG_SETTINGS:
        relay_settings(caller->manager->relay, caller, &message->settings);
        return true;
    case MSG_INVITE:
    case MSG_ENROL:
    case MSG_PILOT_ADMIT:
        return enrolment_serve(caller->manager, conn, message, err);
    case MSG_JOIN:
        return join(caller, &message->join, err);
    default:
        return caller->name ? hear_member(caller, message, err) : message_unexpected(message, err);
    }
}

static void on_drained(struct conn *conn, void *context)
{
    (void)conn;
    struct caller *caller = context;
    if (caller->listing)
        listing_resume(caller->listing);
}

static void caller_free(struct caller *caller)
{
    struct manager *manager = caller->manager;
    manager_note_time(manager);
    bookkeeper_forget(manager->bookkeeper, caller);
    if (caller->machine) {
        machine_remove(caller->machine);
        quarantine_leave(manager->quarantine, caller->name);
        alarm_soon(manager->quarantine_check);
    }
    if (caller->access)
        access_point_remove(caller->access);
    if (caller->name) {
        strmap_remove(&manager->members[caller->role], caller->name);
        alarm_soon(manager->round);
    }
    relay_forget(manager->relay, caller);
    defrag_free(caller->defrag);
    advertiser_free(caller->advertiser);
    listing_free(caller->listing);
    strmap_release(&caller->summoned);
    LIST_REMOVE(caller, link);
    free(caller->name);
    free(caller->address);
    free(caller->serves);
    free(caller);
}

void caller_close(struct caller *caller)
{
    conn_close(caller->conn);
    caller_free(caller);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct caller *caller = context;
    if (caller->name)
        log_info("The %s %s has left: %s", role_names[caller->role], caller->name, why->text);
    caller_free(caller);
}

static void on_open(struct conn *conn, void *context)
{
    static const struct conn_handler handler = {
        .on_message = on_message, .on_drained = on_drained, .on_close = on_close};
    struct manager *manager = context;
    struct caller *caller = NEW(struct caller);
    caller->manager = manager;
    caller->conn = conn;
    caller->summoned.ignore_case = true;
    LIST_INSERT_HEAD(&manager->callers, caller, link);
    conn_set_handler(conn, &handler, caller);
}

bool callers_accept(struct manager *manager, struct error *err)
{
    static const struct conn_handler handler = {.on_open = on_open};
    return net_listen(manager->service->net, &handler, manager, err);
}
