/* kuntur-simulator ADS: runs simulated machines in the pool that CONDOR_CONFIG names, until its input ends.
 *
 * The file holds a real partitionable slot's ad, that of a busy dynamic slot of it, and then one for each
 * machine's slot. A line of input is a number of jobs to end, each of which gives up its slot. It is answered
 * by a line of JSON with the tally.
 */
#include <event2/event.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "classad/reader.h"
#include "net/address.h"
#include "service/setup.h"
#include "simulator.h"

static bool take_ad(struct classad *ad, void *context)
{
    struct simulator *simulator = context;
    struct classad *first = simulator->busy_slot;
    if (!first) {
        simulator->busy_slot = classad_ref(ad);
    } else if (!classad_parent(first)) {
        simulator->busy_slot = classad_difference(ad, first);
        classad_unref(first);
    } else {
        VEC_PUSH(&simulator->machines, machine_new(simulator, ad));
    }
    return true;
}

static size_t choose(struct simulator *simulator, size_t count)
{
    return (size_t)nrand48(simulator->dice) % count;
}

static void end_some_job(struct simulator *simulator)
{
    while (simulator->tally.running) {
        struct machine *machine = simulator->machines.items[choose(simulator, simulator->machines.count)];
        struct claim *claim =
            machine->claims.count ? machine->claims.items[choose(simulator, machine->claims.count)] : NULL;
        if (claim && claim_is_running(claim)) {
            machine_note_vacancy(machine);
            claim->is_recalled = true;
            claim_end_job(claim, OUTCOME_EXITED);
            return;
        }
    }
}

static void print_tally(struct tally *tally)
{
#define PRINT(count) printf("\"" #count "\": %" PRId64 ", ", tally->count)
    printf("{");
    PRINT(joined), PRINT(claims), PRINT(claimed_cores), PRINT(running);
    PRINT(joins), PRINT(started), PRINT(completed), PRINT(disturbed), PRINT(refused);
    PRINT(freed), PRINT(freed_beside_recall), PRINT(prompt_beside_recall);
    printf("\"refill_ms\": [");
    for (size_t i = 0; i < tally->refill_ms.count; i++)
        printf("%s%" PRId64, i ? ", " : "", tally->refill_ms.items[i]);
    tally->refill_ms.count = 0;
    printf("]}\n");
    (void)fflush(stdout);
}

/* The driver awaits each answer, so there is never more than one line to read. */
static void on_input(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events;
    struct simulator *simulator = context;
    char line[32];
    if (!fgets(line, sizeof line, stdin))
        _exit(EXIT_SUCCESS);
    for (long count = strtol(line, NULL, 10); count > 0; count--)
        end_some_job(simulator);
    print_tally(&simulator->tally);
}

static bool start(struct simulator *simulator, const char *ads, struct error *err)
{
    struct service *service = &simulator->service;
    AUTO_BUFFER struct buffer text = {0};
    fd_raise_limit();
    simulator->evaluator = evaluator_new();
    simulator->last_claim = random_u64();
    return service_begin(service, ROLE_EXECUTE, config_load("STARTD", err), err) &&
           address_publish(service->config, &(struct address){.host = "127.0.0.1", .port = 1}, err) &&
           service_connect(service, err) && file_read(ads, SIZE_MAX / 2, &text, err) &&
           classad_read_all(buffer_bytes(&text), CLASSAD_FORMAT_LONG, ads, take_ad, simulator, err);
}

int main(int argc, char **argv)
{
    static struct simulator simulator;
    struct error err = {.text = "usage: kuntur-simulator ADS"};
    if (argc != 2 || !start(&simulator, argv[1], &err)) {
        (void)fprintf(stderr, "%s\n", err.text);
        return EXIT_FAILURE;
    }
    (void)event_add(
        event_new(simulator.service.loop, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, &simulator), NULL);
    return service_run(&simulator.service);
}
