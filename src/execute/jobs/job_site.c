#include "execute/jobs/job_site.h"

#include "base/file.h"
#include "base/words.h"
#include "execute/jobs/item_variables.h"
#include "execute/jobs/job_account.h"
#include "keeper_protocol/inside.h"
#include "keeper_protocol/orders.h"
#include "net/local.h"
#include "protocol/parcel.h"
#include "transfer/layout.h"

static void list_sandbox_variables(struct job_site *site, bool has_wrapper)
{
    if (has_wrapper)
        buffer_add_item(&site->sandbox_variables, "_CONDOR_WRAPPER_ERROR_FILE=/" WRAPPER_ERROR_FILE);
    static const char *const variables[] = {
        SCRATCH_VARIABLE "=",
        "_CONDOR_JOB_AD=/" SANDBOX_JOB_AD,
        "_CONDOR_MACHINE_AD=/" SANDBOX_MACHINE_AD,
        CHIRP_CONFIG_VARIABLE "=/" SANDBOX_CHIRP_CONFIG,
        "TMPDIR=/" SANDBOX_TMP,
        "TMP=/" SANDBOX_TMP,
        "TEMP=/" SANDBOX_TMP,
        "APPTAINER_CACHEDIR=/" SANDBOX_TMP,
        "SINGULARITY_CACHEDIR=/" SANDBOX_TMP,
        "_CONDOR_JOB_IWD=",
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        site->size_without_last = site->sandbox_variables.size;
        buffer_add_item(&site->sandbox_variables, variables[i]);
    }
}

/* A job's attribute must not take the place of one of the slot's own. */
static void list_published(struct job_site *site, const struct execute *execute)
{
    AUTO_ATTR_SET struct attr_set wanted = {0}, ours = {0};
    attr_set_add_list(&wanted, "GlobalJobId JobUniverse NiceUser ExecutableSize ImageSize ResidentSetSize "
                               "MemoryUsage DiskUsage ScratchDirFileCount CpusUsage");
    attr_set_add_list(&wanted, config_string(execute->service->config, KNOB_STARTD_JOB_ATTRS));
    attr_set_add_list(&ours, "Name Requirements Rank Start State Activity Submitter MyType TargetType");
    VEC_FOREACH (resource, &execute->inventory)
        attr_set_add(&ours, resource->amount);
    VEC_FOREACH (attr, &wanted)
        if (!attr_set_contains(&ours, *attr) && !classad_has(execute->ad, *attr))
            attr_set_add(&site->published, *attr);
}

struct job_site *job_site_new(const struct execute *execute, struct error *err)
{
    const struct config *config = execute->service->config;
    struct job_site *site = NEW(struct job_site);
    if (!environment_parse_setting(config_string(config, KNOB_STARTER_JOB_ENVIRONMENT), &site->environment,
                                   err)) {
        config_blame(config, "STARTER_JOB_ENVIRONMENT", err);
        job_site_free(site);
        return NULL;
    }
    site->accounts = account_rules_new(config);
    site->socket_path = local_path(config, execute->service->role, LOCAL_CLIENTS);
    site->inside_program = path_beside_program(INSIDE_PROGRAM);
    site->memory_policy = limits_read_policy(config);
    strings_split(&site->thread_variables, config_string(config, KNOB_STARTER_NUM_THREADS_ENV_VARS),
                  LIST_SEPARATORS);
    list_sandbox_variables(site, *config_string(config, KNOB_USER_JOB_WRAPPER));
    site->item_variables = item_variables_new(execute, err);
    if (!site->item_variables) {
        job_site_free(site);
        return NULL;
    }
    list_published(site, execute);
    return site;
}

void job_site_free(struct job_site *site)
{
    if (!site)
        return;
    strings_release(&site->environment);
    strings_release(&site->thread_variables);
    item_variables_free(site->item_variables);
    account_rules_free(site->accounts);
    attr_set_release(&site->published);
    buffer_release(&site->sandbox_variables);
    free(site->socket_path);
    free(site->inside_program);
    free(site);
}
