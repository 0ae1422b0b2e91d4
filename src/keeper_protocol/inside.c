#include "keeper_protocol/inside.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "base/pack.h"

#define VERDICT_FILE ".container_verdict"
#define END_OF_PLAN "--"

static const char *const item_names[PLAN_ITEM_COUNT] = {
    [PLAN_RUNTIME] = "runtime=",
    [PLAN_IS_DOCKER] = "docker=",
    [PLAN_OPTION] = "option=",
    [PLAN_VARIABLE] = "variable=",
    [PLAN_PASSED] = "passed=",
    [PLAN_GPUS] = "gpus=",
    [PLAN_OWN_PIDS] = "own-pids=",
    [PLAN_NO_CGROUP] = "no-cgroup=",
    [PLAN_UNPACKS] = "unpacks=",
    [PLAN_MEMORY_KB] = "memory-kb=",
    [PLAN_CORES] = "cores=",
    [PLAN_NETWORK] = "network=",
    [PLAN_IMAGE] = "image=",
    [PLAN_TARGET] = "target=",
    [PLAN_BIND] = "bind=",
    [PLAN_PULL] = "pull=",
    [PLAN_SKIPS_ENTRYPOINT] = "skips-entrypoint=",
    [PLAN_BRINGS_PROGRAM] = "brings-program=",
    [PLAN_IS_INTERACTIVE] = "interactive=",
};

void plan_release(struct container_plan *plan)
{
    for (size_t i = 0; i < PLAN_ITEM_COUNT; i++)
        strings_release(&plan->items[i]);
}

void plan_add(struct container_plan *plan, enum plan_item item, const char *value)
{
    if (*value)
        strings_add(&plan->items[item], value);
}

void plan_flag(struct container_plan *plan, enum plan_item item, bool is_set)
{
    strings_release(&plan->items[item]);
    plan_add(plan, item, is_set ? "yes" : "");
}

const char *plan_get(const struct container_plan *plan, enum plan_item item)
{
    const struct strings *values = &plan->items[item];
    return values->count ? values->items[values->count - 1] : NULL;
}

void plan_print(const struct container_plan *plan, struct strings *arguments)
{
    for (size_t i = 0; i < PLAN_ITEM_COUNT; i++)
        VEC_FOREACH (value, &plan->items[i])
            VEC_PUSH(arguments, xasprintf("%s%s", item_names[i], *value));
    strings_add(arguments, END_OF_PLAN);
}

char **plan_parse(char **arguments, struct container_plan *plan)
{
    for (; *arguments && !text_equal(*arguments, END_OF_PLAN); arguments++)
        for (size_t i = 0; i < PLAN_ITEM_COUNT; i++)
            plan_add(plan, (enum plan_item)i, text_after(*arguments, item_names[i]) ?: "");
    return *arguments && plan_get(plan, PLAN_RUNTIME) ? arguments + 1 : NULL;
}

void verdict_write(const char *sandbox, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer packed = {0};
    const int64_t numbers[] = {verdict->outcome,     verdict->wait_status,   verdict->hold_code,
                               verdict->user_cpu_us, verdict->system_cpu_us, verdict->resident_kb,
                               verdict->why.os_errno};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_int(&packed, numbers[i]);
    pack_text(&packed, verdict->why.text);
    AUTO_FREE char *path = path_join(sandbox, VERDICT_FILE);
    (void)unlink(path);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    (void)fd_write_all(fd, packed.data, packed.size);
}

bool verdict_take(const char *sandbox, struct verdict *verdict)
{
    AUTO_FREE char *path = path_join(sandbox, VERDICT_FILE);
    AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    (void)unlink(path);
    char packed[2 * sizeof *verdict];
    ssize_t size = read(fd, packed, sizeof packed);
    struct unpacker in = unpacker_of((struct bytes){packed, (size_t)MAX(size, 0)});
    int64_t cause = 0;
    int64_t *numbers[] = {&verdict->outcome,
                          &verdict->wait_status,
                          &verdict->hold_code,
                          &verdict->user_cpu_us,
                          &verdict->system_cpu_us,
                          &verdict->resident_kb,
                          &cause};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        int64_t number = unpack_int(&in);
        *numbers[i] = MIN(MAX(number, 0), INT64_MAX / 4);
    }
    error_fill(&verdict->why, ERROR_SYSTEM, "%s", unpack_text(&in));
    verdict->why.os_errno = (int)MIN(cause, INT_MAX);
    return !in.failed;
}
