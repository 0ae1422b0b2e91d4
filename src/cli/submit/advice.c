#include "cli/submit/advice.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/client.h"
#include "client/pool_ads.h"

enum {
    PATIENCE_SECONDS = 1,
    FIRST_SAMPLE = 8, /* one of them usually fits, which spares reading the whole pool */
};

struct search {
    struct fit *fit;
    size_t machines;
    bool wanting;
};

static void give_up(int number)
{
    (void)number;
    _exit(0);
}

static bool consider(struct classad *machine, void *context)
{
    struct search *search = context;
    search->machines++;
    return search->wanting = fit_add_machine(search->fit, machine);
}

static bool search_pool(struct fit *fit, const struct config *config, const char *pool)
{
    struct error ignored;
    AUTO_CHANNEL struct channel *manager = channel_open(config, pool, ROLE_MANAGER, &ignored);
    AUTO_BUFFER struct buffer projection = {0};
    fit_projection(fit, &projection);
    struct msg_query query = {.source = QUERY_POOL,
                              .ad_type = "Machine",
                              .constraint = MATCHABLE_SLOTS,
                              .projection = buffer_text(&projection),
                              .limit = FIRST_SAMPLE};
    struct search search = {.fit = fit};
    if (!manager || !client_query(manager, &query, consider, &search, NULL, &ignored))
        return false;
    query.limit = 0;
    return !search.wanting || search.machines < FIRST_SAMPLE ||
           client_query(manager, &query, consider, &search, NULL, &ignored);
}

void advice_give(struct fit *fit, const struct config *config, const char *pool)
{
    /* The jobs are queued, and a manager that is down or far away must not hold up a script. */
    (void)signal(SIGALRM, give_up);
    (void)alarm(PATIENCE_SECONDS);
    AUTO_FREE char *warning = search_pool(fit, config, pool) ? fit_explain(fit) : NULL;
    (void)alarm(0);
    if (warning)
        (void)fprintf(stderr, "WARNING: %s\n", warning);
}

void advice_give_and_return(struct fit *fit, const struct config *config, const char *pool)
{
    pid_t child = fork();
    if (child == 0) {
        advice_give(fit, config, pool);
        _exit(0);
    }
    if (child > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}
