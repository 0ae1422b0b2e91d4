/* All that a stranger can send. With no key and no account, none of it may come before the judge. */
#include "cedar/handshake.h"

#include <stdio.h>

#include "base/file.h"
#include "fuzz/cedar/fed.h"
#include "net/keyring.h"

static char directory[] = "/tmp/kuntur-fuzz-XXXXXX";

static void remove_keys(void)
{
    (void)directory_remove(directory);
}

static struct config *make_config(void)
{
    struct error err;
    if (!mkdtemp(directory) || atexit(remove_keys))
        abort();
    AUTO_FREE char *text = xasprintf("SPOOL = %s\nSEC_PASSWORD_DIRECTORY = $(SPOOL)\n", directory);
    struct config *config = config_parse("GATEWAY", text, &err);
    if (!config || !keyring_create(config, &err))
        abort();
    return config;
}

static bool judge(const struct cedar_caller *caller, struct buffer *user, void *context, struct error *err)
{
    (void)caller, (void)user, (void)context, (void)err;
    abort();
}

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static struct cedar_server server = {.version = "", .judge = judge};
    if (!server.config)
        server.config = make_config();
    AUTO_FED struct fed fed = fed_make((struct bytes){data, size});
    AUTO_CEDAR_CALLER struct cedar_caller caller = {0};
    if (cedar_accept(fed.stream, &server, &caller, &(struct error){0}))
        abort();
    return 0;
}
