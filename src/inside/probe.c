#include "inside/probe.h"

#include <stdio.h>

#include "base/file.h"
#include "inside/launcher.h"
#include "inside/runtime.h"
#include "transfer/layout.h"

#define EMPTY_IMAGE SANDBOX_TMP "/empty"
#define EMPTY_DOCKER_IMAGE "localhost/kuntur-probe:empty"

enum {
    EMPTY_ARCHIVE_BYTES = 1024,
};

static bool make_directory_image(const char *image, struct error *err)
{
    static const char *const directories[] = {"dev", "etc", "proc", "sys", "tmp", "var/tmp"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        AUTO_FREE char *path = path_join(image, directories[i]);
        if (!directory_make(path, 0755, err))
            return false;
    }
    return true;
}

static bool make_docker_image(struct runtime *runtime, const char *archive, struct error *err)
{
    static const char zeros[EMPTY_ARCHIVE_BYTES];
    return runtime_run(runtime, (const char *[]){"image", "inspect", EMPTY_DOCKER_IMAGE, NULL}, err) ||
           (file_replace(archive, (struct bytes){zeros, sizeof zeros}, 0600, err) &&
            runtime_run(runtime, (const char *[]){"import", archive, EMPTY_DOCKER_IMAGE, NULL}, err));
}

static bool runs(struct runtime *runtime, const char *image, struct error *err)
{
    return runtime_await(runtime, runtime_start(runtime, image, INSIDE_SUCCEED, NULL, err), err);
}

static bool runs_empty_image(struct runtime *runtime, struct error *err)
{
    AUTO_FREE char *path = path_join(runtime->sandbox, EMPTY_IMAGE);
    if (plan_get(runtime->plan, PLAN_IS_DOCKER))
        return make_docker_image(runtime, path, err) && runs(runtime, EMPTY_DOCKER_IMAGE, err);
    return make_directory_image(path, err) && runs(runtime, path, err);
}

bool probe_try(const struct container_plan *plan, const char *sandbox, struct error *err)
{
    struct container_plan of_site = {0};
    memcpy(of_site.items, plan->items, PLAN_FIRST_OF_JOB * sizeof *plan->items);
    AUTO_RUNTIME struct runtime runtime;
    return runtime_open(&runtime, &of_site, sandbox, err) && runs_empty_image(&runtime, err);
}

/* Mounting one needs FUSE or a privileged installation. */
static void try_sif(struct runtime *runtime, struct container_plan *plan)
{
    AUTO_FREE char *directory = path_join(runtime->sandbox, EMPTY_IMAGE);
    AUTO_FREE char *file = xasprintf("%s.sif", directory);
    struct error ignored;
    if (!runtime_run(runtime, (const char *[]){"build", file, directory, NULL}, &ignored))
        return;
    if (runs(runtime, file, &ignored)) {
        (void)puts(WORKS_WITH_SIF);
        return;
    }
    plan_flag(plan, PLAN_UNPACKS, true);
    if (runs(runtime, file, &ignored))
        (void)puts(WORKS_WITH_UNPACKED_SIF);
}

/* What the plan has as "auto" is given up if the runtime cannot do it. */
static bool examine(struct container_plan *plan, const char *directory, struct error *err)
{
    AUTO_FREE char *tmp = path_join(directory, SANDBOX_TMP);
    AUTO_RUNTIME struct runtime runtime;
    if (!runtime_open(&runtime, plan, directory, err) || !directory_make(tmp, 0700, err) ||
        !runtime_ask_version(&runtime, err))
        return false;
    if (!runs_empty_image(&runtime, err)) {
        enum plan_item wish = runtime.is_podman ? PLAN_NO_CGROUP : PLAN_OWN_PIDS;
        if (!text_equal(plan_get(plan, wish) ?: "", "auto"))
            return false;
        plan_flag(plan, wish, false);
        if (!runs_empty_image(&runtime, err))
            return false;
    }
    (void)puts(runtime.version);
    if (plan_get(plan, PLAN_OWN_PIDS))
        (void)puts(WORKS_WITH_OWN_PIDS);
    if (plan_get(plan, PLAN_NO_CGROUP))
        (void)puts(WORKS_WITH_NO_CGROUP);
    /* The records of containers whose keepers died would otherwise stay. */
    const char *ours = "label=" CONTAINER_LABEL;
    const char *const pruning[] = {"container", "prune", "--force", "--filter=until=1h",
                                   "--filter",  ours,    NULL};
    if (plan_get(plan, PLAN_IS_DOCKER))
        (void)runtime_run(&runtime, pruning, err);
    else
        try_sif(&runtime, plan);
    return true;
}

static void remove_tree(const char *directory)
{
    (void)directory_remove(directory);
}

int probe_main(struct container_plan *plan, const char *directory)
{
    struct error err;
    remove_tree(directory);
    bool works = examine(plan, directory, &err);
    remove_tree(directory);
    if (!works)
        (void)fputs(err.text, stderr);
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}
