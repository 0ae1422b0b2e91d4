#include "dagman/scripts.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/heap.h"
#include "dagman/flow.h"
#include "dagman/script_process.h"
#include "dagman/script_words.h"

enum {
    CANNOT_RUN = 127 /* as a shell has it */
};

struct script {
    uint32_t node, place;
    enum script_kind kind;
    int64_t due, order;
    struct script_process *process;
};

struct scripts {
    struct engine *engine;
    struct heap waiting[SCRIPT_KIND_COUNT];
    int64_t running[SCRIPT_KIND_COUNT];
    struct intmap by_pid;
    int64_t added;
};

static bool goes_before(const void *a, const void *b)
{
    const struct script *left = a, *right = b;
    return left->due != right->due ? left->due < right->due : left->order < right->order;
}

struct scripts *scripts_new(struct engine *engine)
{
    struct scripts *scripts = NEW(struct scripts);
    scripts->engine = engine;
    for (size_t kind = 0; kind < SCRIPT_KIND_COUNT; kind++)
        scripts->waiting[kind] = HEAP_OF(struct script, place, goes_before);
    return scripts;
}

void scripts_drop_all(struct scripts *scripts)
{
    struct script *script = NULL;
    for (size_t at = 0; (script = intmap_next(&scripts->by_pid, &at));) {
        script_process_kill(script->process);
        script_process_free(script->process);
        free(script);
    }
    intmap_release(&scripts->by_pid);
    for (size_t kind = 0; kind < SCRIPT_KIND_COUNT; kind++) {
        VEC_FOREACH (waiting, &scripts->waiting[kind].entries)
            free(*waiting);
        heap_release(&scripts->waiting[kind]);
        scripts->running[kind] = 0;
    }
}

void scripts_free(struct scripts *scripts)
{
    if (scripts)
        scripts_drop_all(scripts);
    free(scripts);
}

static void add_at(struct scripts *scripts, uint32_t node, enum script_kind kind, int64_t due)
{
    struct script *script = NEW(struct script);
    *script = (struct script){.node = node, .kind = kind, .due = due, .order = ++scripts->added};
    heap_update(&scripts->waiting[kind], script);
}

void scripts_add(struct scripts *scripts, uint32_t node, enum script_kind kind)
{
    add_at(scripts, node, kind, clock_steady_ms());
}

struct launch {
    const struct engine *engine;
    struct script *script;
    int32_t value;
};

static const struct dag_script *description_of(const struct launch *launch)
{
    return engine_node(launch->engine, launch->script->node)->scripts[launch->script->kind];
}

static bool spawn(void *context, struct error *err)
{
    const struct launch *launch = context;
    struct script *script = launch->script;
    AUTO_STRINGS struct strings words = {0};
    script_words(launch->engine->progress, launch->engine->id, script->node, script->kind, &words);
    script->process = script_process_start(description_of(launch), &words, err);
    return script->process;
}

static void start(struct scripts *scripts, struct script *script)
{
    struct engine *engine = scripts->engine;
    struct error err;
    REPORT(engine, STEP_SCRIPT_STARTED, script->node, .script = script->kind);
    if (engine_in_directory(engine, script->node, spawn, &(struct launch){engine, script, 0}, &err)) {
        intmap_put(&scripts->by_pid, (uint64_t)script_process_id(script->process), script);
        scripts->running[script->kind]++;
        return;
    }
    flow_script_ended(engine, script->node, script->kind, CANNOT_RUN, err.text);
    free(script);
}

static struct script *next_of(const struct scripts *scripts, enum script_kind kind)
{
    const struct engine *engine = scripts->engine;
    if ((kind == SCRIPT_PRE && engine->is_halted) ||
        !throttle_allows(engine, (enum dag_throttle)(THROTTLE_PRE_SCRIPTS + kind), scripts->running[kind]))
        return NULL;
    return heap_first(&scripts->waiting[kind]);
}

void scripts_start(struct scripts *scripts, int64_t now)
{
    /* What is added meanwhile may follow from a change that is not durable yet. */
    int64_t last = scripts->added;
    for (enum script_kind kind = 0; kind < SCRIPT_KIND_COUNT; kind++) {
        for (struct script *script;
             (script = next_of(scripts, kind)) && script->due <= now && script->order <= last;) {
            heap_remove(&scripts->waiting[kind], script);
            start(scripts, script);
        }
    }
}

static bool keep_output(void *context, struct error *err)
{
    const struct launch *launch = context;
    return script_process_keep_output(launch->script->process,
                                      engine_node(launch->engine, launch->script->node)->name,
                                      launch->script->kind, launch->value, err);
}

static void finish(struct scripts *scripts, struct script *script, int32_t value)
{
    struct engine *engine = scripts->engine;
    struct launch launch = {engine, script, value};
    const struct dag_script *description = description_of(&launch);
    struct error err;
    scripts->running[script->kind]--;
    if (description->debug_file && !engine_in_directory(engine, script->node, keep_output, &launch, &err))
        reports_say(engine->reports, "Warning: %s", err.text);
    AUTO_FREE char *said = value ? script_process_last_words(script->process) : NULL;
    script_process_free(script->process);
    if (description->defers && value == description->defer_status) {
        REPORT(engine, STEP_SCRIPT_DEFERRED, script->node, .script = script->kind, .value = value);
        add_at(scripts, script->node, script->kind,
               clock_steady_ms() + 1000 * (int64_t)description->defer_seconds);
    } else {
        flow_script_ended(engine, script->node, script->kind, value, said ?: "");
    }
    free(script);
}

void scripts_reap(struct scripts *scripts)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct script *script = intmap_remove(&scripts->by_pid, (uint64_t)pid);
        if (script)
            finish(scripts, script, WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
    }
}

int64_t scripts_running(const struct scripts *scripts, enum script_kind kind)
{
    return scripts->running[kind];
}

int64_t scripts_count(const struct scripts *scripts, enum script_kind kind)
{
    return scripts->running[kind] + (int64_t)scripts->waiting[kind].entries.count;
}

int64_t scripts_due(const struct scripts *scripts)
{
    int64_t due = INT64_MAX;
    for (enum script_kind kind = 0; kind < SCRIPT_KIND_COUNT; kind++) {
        const struct script *script = next_of(scripts, kind);
        due = script ? MIN(due, script->due) : due;
    }
    return due;
}
