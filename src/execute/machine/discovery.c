#include "execute/machine/discovery.h"

#include <event2/event.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/words.h"
#include "execute/cron/cron_process.h"

struct search {
    struct event_base *loop;
    struct buffer output;
    char *failure;
    bool has_exited;
};

static void on_end(const struct cron_ending *ending, void *context)
{
    struct search *search = context;
    search->has_exited = ending->has_exited;
    buffer_add(&search->output, ending->output.data, ending->output.size);
    search->failure = ending->failure ? xstrdup(ending->failure) : NULL;
    (void)event_base_loopbreak(search->loop);
}

/* It does not wait for a program that it gives up, since one that hangs in a driver may never die. */
static void run_program(struct search *search, const struct cron_command *command, int64_t seconds)
{
    static const struct cron_handler handler = {.on_end = on_end};
    struct error err;
    search->loop = event_base_new();
    struct cron_process *process =
        search->loop ? cron_process_start(search->loop, command, &handler, search, &err) : NULL;
    if (!process) {
        search->failure = xstrdup(search->loop ? err.text : "cannot make an event loop");
    } else {
        struct timeval patience = timeval_of_ms(1000 * seconds);
        (void)event_base_loopexit(search->loop, &patience);
        (void)event_base_dispatch(search->loop);
    }
    if (!search->has_exited && !search->failure)
        search->failure =
            xasprintf("it took more than %lld s, which is STARTD_INVENTORY_TIMEOUT", (long long)seconds);
    cron_process_free(process);
    if (search->loop)
        event_base_free(search->loop);
}

static void discover(struct resource *resource, const struct config *config,
                     const struct cron_command *command)
{
    struct search search = {0};
    struct error err;
    run_program(&search, command, config_int(config, KNOB_STARTD_INVENTORY_TIMEOUT));
    if (search.has_exited && !resource_read_ad(resource, buffer_bytes(&search.output), &err) &&
        !search.failure)
        search.failure = xstrdup(err.text);
    if (search.failure) {
        log_warning("looking for %s with '%s': %s", resource->name, command->argv.items[0], search.failure);
        text_make_printable(search.failure);
        classad_set_string(resource->facts, attr_printf("%sDiscoveryProblem", resource->name),
                           search.failure);
    }
    free(search.failure);
    buffer_release(&search.output);
}

static bool discover_by_knob(struct inventory *inventory, const struct config *config, const char *knob,
                             const char *name, struct error *err)
{
    __attribute__((cleanup(cron_command_release))) struct cron_command command = {0};
    if (text_equal(knob, "STARTD_DETECT_GPUS"))
        VEC_PUSH(&command.argv, xasprintf("%s/condor_gpu_discovery", config_lookup(config, "LIBEXEC") ?: ""));
    struct resource *resource = NULL;
    if (!words_parse_setting(config_lookup(config, knob), &command.argv, err) ||
        !(resource = inventory_declare(inventory, name, err)))
        return config_blame(config, knob, err);
    if (command.argv.count)
        discover(resource, config, &command);
    return true;
}

static bool detects_gpus(const struct config *config)
{
    const char *arguments = config_string(config, KNOB_STARTD_DETECT_GPUS);
    bool truth = true;
    return *arguments && !text_equal(arguments, "0") && (!text_to_bool(arguments, &truth) || truth);
}

bool discovery_run(struct inventory *inventory, const struct config *config, struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    inventory_list_names(config, INVENTORY_PREFIX, &names);
    VEC_FOREACH (name, &names) {
        AUTO_FREE char *knob = xasprintf(INVENTORY_PREFIX "%s", *name);
        size_t index = inventory_find(inventory, *name);
        if (index < inventory->count && inventory->items[index].facts)
            log_warning("%s is not run, since MACHINE_RESOURCE_%s is set", knob, *name);
        else if (!discover_by_knob(inventory, config, knob, *name, err))
            return false;
    }
    if (!inventory->items[RESOURCE_GPUS].facts && detects_gpus(config)) {
        if (!discover_by_knob(inventory, config, "STARTD_DETECT_GPUS", "GPUs", err))
            return false;
        inventory->has_found_gpus = inventory->items[RESOURCE_GPUS].whole.amount > 0;
    }
    inventory_drop_offline(inventory, config);
    return true;
}
