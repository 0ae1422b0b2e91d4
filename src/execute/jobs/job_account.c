#include "execute/jobs/job_account.h"

#include "base/file.h"
#include "execute/jobs/job_site.h"
#include "execute/local.h"
#include "net/account.h"

struct account_rules {
    bool applies;
    struct expr *private_directories; /* NULL if the setting is a plain list */
};

struct account_rules *account_rules_new(const struct config *config)
{
    struct account_rules *rules = NEW(struct account_rules);
    rules->applies = account_can_switch();
    rules->private_directories =
        expr_parse(config_string(config, KNOB_MOUNT_UNDER_SCRATCH), CLASSAD_OLD, &(struct error){0});
    return rules;
}

void account_rules_free(struct account_rules *rules)
{
    if (rules)
        expr_unref(rules->private_directories);
    free(rules);
}

static bool is_in_domain(const char *host, const char *domain)
{
    size_t size = strlen(host), suffix = strlen(domain);
    return size >= suffix && text_equal_nocase(host + size - suffix, domain) &&
           (size == suffix || strchr(".@", host[size - suffix - 1]));
}

static bool shares_accounts(const struct run *run)
{
    const struct service *service = run->claim->slot->execute->service;
    const struct link *link = run->claim->link;
    const char *ours = config_string(service->config, KNOB_UID_DOMAIN);
    const char *at = strrchr(classad_get_string(run->ad, ATTR("User"), ""), '@');
    return text_equal(ours, "*") ||
           (at && text_equal_nocase(at + 1, ours) &&
            (config_bool(service->config, KNOB_TRUST_UID_DOMAIN) || is_in_domain(link->name, ours) ||
             text_equal(link->address, net_address(service->net))));
}

static bool may_run_as_owner(const struct run *run)
{
    return run_is_allowed_by(run, KNOB_STARTER_ALLOW_RUNAS_OWNER) &&
           value_to_bool(run_eval_attr(run, ATTR("RunAsOwner")), true);
}

static const char *user_set_for(const struct slot *slot)
{
    AUTO_FREE char *knob = xasprintf("%.*s_USER", (int)strcspn(slot->name, "@"), slot->name);
    return config_lookup(slot->execute->service->config, knob);
}

static char *slot_user(const struct slot *slot)
{
    const struct config *config = slot->execute->service->config;
    const char *chosen = user_set_for(slot) ?: slot->parent ? user_set_for(slot->parent) : NULL;
    chosen = chosen ?: config_string(config, KNOB_NOBODY_SLOT_USER);
    const char *mark = config_string(config, KNOB_STARTER_SLOT_NAME),
               *at = *mark ? strstr(chosen, mark) : NULL;
    if (!at)
        return xstrdup(*chosen ? chosen : NOBODY);
    return xasprintf("%.*s%.*s%s", (int)(at - chosen), chosen, (int)strcspn(slot->name, "@"), slot->name,
                     at + strlen(mark));
}

bool job_account_choose(struct run *run, struct error *err)
{
    const struct execute *execute = run->claim->slot->execute;
    const struct account_rules *rules = execute->site->accounts;
    const char *owner = classad_get_string(run->ad, ATTR("Owner"), "");
    bool is_known = *owner && !strchr(owner, ':') && shares_accounts(run);
    const char *pool = net_account(execute->service->net);
    bool is_pools = text_equal(owner, pool);
    if (!rules->applies || execute_is_local(execute) || (is_known && !is_pools && may_run_as_owner(run))) {
        int64_t uid = config_bool(execute->service->config, KNOB_SOFT_UID_DOMAIN)
                          ? classad_get_int(run->ad, ATTR("OwnerUid"), 0)
                          : 0;
        run->account = uid ? xasprintf("%s:%lld", owner, (long long)uid) : xstrdup(owner);
        return true;
    }
    run->account = slot_user(run->claim->slot);
    return !text_equal(run->account, pool) || (is_known && is_pools) ||
           error_set(err, ERROR_DENIED,
                     "the job cannot run as its owner here, and not as '%s' either, which is the pool's "
                     "account; give the pool one of its own (CONDOR_IDS), or set NOBODY_SLOT_USER",
                     run->account);
}

/* The keeper leaves out those that hold the job's own files, and we those that hold what we offer it. */
void job_list_private_directories(const struct run *run, struct buffer *list)
{
    const struct slot *slot = run->claim->slot;
    const struct job_site *site = slot->execute->site;
    const struct account_rules *rules = site->accounts;
    if (!rules->applies || execute_is_local(slot->execute))
        return;
    const char *text = config_string(slot->execute->service->config, KNOB_MOUNT_UNDER_SCRATCH);
    if (rules->private_directories)
        text = value_to_string(
            eval_expr(slot->execute->evaluator, rules->private_directories, slot->ad, run->ad), "");
    AUTO_STRINGS struct strings directories = {0};
    strings_split(&directories, text, LIST_SEPARATORS);
    VEC_FOREACH (directory, &directories) {
        size_t size = strlen(*directory);
        while (size > 1 && (*directory)[size - 1] == '/')
            (*directory)[--size] = '\0';
        if (!path_is_within(site->inside_program, *directory) &&
            !path_is_within(site->socket_path, *directory))
            buffer_add_item(list, *directory);
    }
}

/* A part of a GPU is known to the driver's list only by its bus. Nothing is hidden from a job that has a GPU
 * which cannot be told from the others. */
bool job_list_gpus(const struct run *run, struct buffer *list)
{
    const struct slot *slot = run->claim->slot;
    const struct resource *gpus = &slot->execute->inventory.items[RESOURCE_GPUS];
    const struct portion *own = &slot->free[RESOURCE_GPUS];
    if (!gpus->detected.count || own->amount > (int64_t)own->ids.count ||
        !config_bool(slot->execute->service->config, KNOB_STARTER_HIDE_GPU_DEVICES))
        return false;
    VEC_FOREACH (id, &own->ids) {
        const struct classad *properties = strmap_get(&gpus->properties, *id);
        const char *name = properties ? classad_get_string(properties, ATTR("DevicePciBusId"), NULL) : NULL;
        if (!name && !text_after(*id, "GPU-"))
            return false;
        buffer_add_item(list, name ?: *id);
    }
    return true;
}
