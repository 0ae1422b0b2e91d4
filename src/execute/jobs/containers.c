#include "execute/jobs/containers.h"

#include "execute/jobs/limits.h"
#include "execute/local.h"
#include "execute/machine/runtimes.h"

#define DOCKER_URL "docker://"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const struct config *config_of(const struct run *run)
{
    return run->claim->slot->execute->service->config;
}

static const char *site_text(const struct run *run, enum knob_id knob)
{
    return value_to_string(run_eval_knob(run, knob), "");
}

static const char *job_text(const struct run *run, attr_id attr)
{
    return value_to_string(run_eval_attr(run, attr), "");
}

static bool job_wants_one(const struct run *run)
{
    return classad_get_bool(run->ad, ATTR("WantContainer"), false) ||
           classad_get_bool(run->ad, ATTR("WantDocker"), false);
}

static bool site_wants_apptainer(const struct run *run)
{
    if (config_expr(config_of(run), KNOB_SINGULARITY_JOB))
        return value_to_bool(run_eval_knob(run, KNOB_SINGULARITY_JOB), false);
    return runtime_is_installed(run->claim->slot->execute->runtimes, RUNTIME_APPTAINER) &&
           *job_text(run, ATTR("SingularityImage"));
}

bool container_is_wanted(const struct run *run)
{
    if (execute_is_local(run->claim->slot->execute))
        return false;
    return job_wants_one(run) || site_wants_apptainer(run) ||
           value_to_bool(run_eval_knob(run, KNOB_USE_DEFAULT_CONTAINER), false);
}

/* An image that was to be transferred is still at its first path if nothing was. */
static char *name_image(const struct run *run)
{
    if (!job_wants_one(run))
        return xstrdup(site_wants_apptainer(run)
                           ? site_text(run, KNOB_SINGULARITY_IMAGE_EXPR)
                           : config_string(config_of(run), KNOB_DEFAULT_CONTAINER_IMAGE));
    const char *docker = job_text(run, ATTR("DockerImage"));
    if (*docker)
        return xasprintf(DOCKER_URL "%s", text_after(docker, DOCKER_URL) ?: docker);
    bool has_stayed = !run->is_staged && classad_has(run->ad, ATTR("ContainerImageFullPath"));
    return xstrdup(job_text(run, has_stayed ? ATTR("ContainerImageFullPath") : ATTR("ContainerImage")));
}

static enum runtime_kind choose_runtime(const struct run *run, const char *image)
{
    bool has_docker = classad_get_bool(run->ad, ATTR("WantDocker"), false) ||
                      runtime_works(run->claim->slot->execute->runtimes, RUNTIME_DOCKER);
    return has_docker && job_wants_one(run) && text_after(image, DOCKER_URL) ? RUNTIME_DOCKER
                                                                             : RUNTIME_APPTAINER;
}

bool container_needs_host_tmp(const struct run *run)
{
    AUTO_FREE char *image = name_image(run);
    return choose_runtime(run, image) == RUNTIME_DOCKER;
}

static bool check_image(const char *image, struct error *err)
{
    const char *name = text_after(image, DOCKER_URL) ?: text_after(image, "oras://");
    if (!*image)
        return error_set(err, ERROR_INVALID, "the job is to run in a container, but has no image");
    return !name || (strspn(name, LETTERS_AND_DIGITS) && !name[strspn(name, LETTERS_AND_DIGITS "._-/:@")]) ||
           error_set(err, ERROR_INVALID, "'%.200s' is not the name of an image", name);
}

static bool add_docker_choices(const struct run *run, struct container_plan *plan, struct error *err)
{
    AUTO_STRINGS struct strings networks = {0};
    strings_split(&networks, config_string(config_of(run), KNOB_DOCKER_NETWORKS), LIST_SEPARATORS);
    strings_split(&networks, "none host", " ");
    const char *network = job_text(run, ATTR("DockerNetworkType"));
    if (strings_contain(&networks, network))
        plan_add(plan, PLAN_NETWORK, network);
    else if (*network && !text_equal(network, "nat"))
        return error_set(
            err, ERROR_INVALID,
            "docker_network_type is '%.100s', which is not none, host, nat or in DOCKER_NETWORKS", network);
    const char *policy = job_text(run, ATTR("DockerPullPolicy"));
    plan_add(plan, PLAN_PULL,
             text_equal_nocase(policy, "always")  ? "always"
             : text_equal_nocase(policy, "never") ? "never"
                                                  : "");

    struct job_limits limits = limits_of_run(run);
    if (limits.memory_kb)
        VEC_PUSH(&plan->items[PLAN_MEMORY_KB], xasprintf("%lld", (long long)limits.memory_kb));
    VEC_PUSH(&plan->items[PLAN_CORES], xasprintf("%lld", (long long)MAX(limits.cores, 1)));
    return true;
}

static bool add_target(const struct run *run, enum runtime_kind kind, struct container_plan *plan,
                       struct error *err)
{
    if (kind == RUNTIME_APPTAINER)
        plan_add(plan, PLAN_TARGET, config_string(config_of(run), KNOB_SINGULARITY_TARGET_DIR));
    plan_add(plan, PLAN_TARGET, job_text(run, ATTR("ContainerTargetDir")));
    const char *target = plan_get(plan, PLAN_TARGET);
    return !target || (*target == '/' && target[1] && !strchr(target, '\n')) ||
           error_set(err, ERROR_INVALID, "container_target_dir is '%.200s': it must be a path such as /srv",
                     target);
}

bool container_plan(const struct run *run, struct container_plan *plan, struct error *err)
{
    const struct slot *slot = run->claim->slot;
    const struct runtimes *runtimes = slot->execute->runtimes;
    AUTO_FREE char *image = name_image(run);
    if (!check_image(image, err))
        return false;
    enum runtime_kind kind = choose_runtime(run, image);
    if (!runtime_plan(runtimes, kind, slot->ad, run->ad, plan, err)) {
        err->kind = ERROR_SYSTEM;
        return false;
    }
    plan_add(plan, PLAN_IMAGE, kind == RUNTIME_DOCKER ? text_after(image, DOCKER_URL) : image);
    bool is_interactive = classad_get_bool(run->ad, ATTR("InteractiveJob"), false);
    plan_flag(plan, PLAN_IS_INTERACTIVE, is_interactive);
    plan_flag(plan, PLAN_SKIPS_ENTRYPOINT,
              is_interactive || classad_get_bool(run->ad, ATTR("DockerOverrideEntrypoint"), false));
    plan_flag(plan, PLAN_BRINGS_PROGRAM,
              !run->is_staged && classad_get_bool(run->ad, ATTR("TransferExecutable"), true));
    plan_flag(plan, PLAN_GPUS, classad_get_int(slot->ad, ATTR("GPUs"), 0) > 0);
    if (kind == RUNTIME_APPTAINER)
        strings_split(&plan->items[PLAN_BIND], site_text(run, KNOB_SINGULARITY_BIND_EXPR), LIST_SEPARATORS);
    return add_target(run, kind, plan, err) &&
           (kind == RUNTIME_APPTAINER || add_docker_choices(run, plan, err));
}
