#include "cli/pilots/sender.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "classad/print.h"
#include "client/client.h"
#include "net/address.h"
#include "net/keyring.h"
#include "net/trust.h"

enum {
    MAX_SETTINGS_BYTES = 512 << 10
};

static bool read_settings(struct sender *sender, struct error *err)
{
    const char *file = sender->plan->config_file;
    if (!file)
        return true;
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(file, MAX_SETTINGS_BYTES, &text, err))
        return false;
    /* An engine may refuse a script with CRLF. */
    for (const char *at = text_without_mark(buffer_text(&text)); *at; at++)
        if (*at != '\r')
            buffer_add_char(&sender->settings, *at);
    CLEANUP(config_free) struct config *trial = config_parse("TOOL", buffer_text(&sender->settings), err);
    return trial || error_prefix(err, "in '%s'", file);
}

static void compose_start(const struct pilot_plan *plan, const char *identity, struct buffer *start)
{
    buffer_add_text(start,
                    "time() < MY.PilotDrainsAt && MY.PilotEndsAt - time() >= "
                    "(TARGET.AllowedExecuteDuration ?: TARGET.AllowedJobDuration ?: TARGET.MaxRuntime ?: 0)");
    if (plan->size.gpus)
        buffer_add_text(start, " && (TARGET.RequestGPUs ?: 0) > 0");
    if (!plan->serves_everyone) {
        buffer_add_text(start, " && TARGET.User =?= ");
        value_print((struct value){.type = VALUE_STRING, .string = identity}, CLASSAD_OLD, start);
    }
}

bool sender_init(struct sender *sender, const struct pilot_plan *plan, struct error *err)
{
    *sender = (struct sender){
        .plan = plan, .config = config_load("TOOL", err), .prefix = xasprintf("kuntur-%s-", plan->name)};
    if (!sender->config || !read_settings(sender, err))
        return false;
    AUTO_CHANNEL struct channel *manager = client_open_manager(sender->config, NULL, err);
    const struct message *answer = manager ? client_call(manager, MSG(ping), MSG_PONG, err) : NULL;
    if (!answer)
        return false;
    const char *identity = answer->pong.identity;
    sender->user = xstrndup(identity, strcspn(identity, "@"));
    sender->is_privileged =
        answer->pong.permissions & (PERMISSION_BIT(ADMINISTRATOR) | PERMISSION_BIT(DAEMON)) ||
        keyring_signing_key(sender->config, "POOL", &(struct secret){0}, &(struct error){0});
    compose_start(plan, identity, &sender->start);
    return true;
}

void sender_release(struct sender *sender)
{
    config_free(sender->config);
    free(sender->prefix);
    free(sender->user);
    buffer_release(&sender->start);
    buffer_release(&sender->settings);
}

/* The token outlasts the longest wait, the look that would end that wait, and the wall time. */
static bool admit(const struct sender *sender, struct token *token, struct buffer *address, struct error *err)
{
    const struct pilot_plan *plan = sender->plan;
    int64_t lifetime = plan->wait_seconds + plan->interval_seconds + plan->size.seconds;
    AUTO_CHANNEL struct channel *manager = client_open_manager(sender->config, NULL, err);
    const struct message *answer =
        manager ? client_call(manager,
                              MSG(pilot_admit, sender->prefix, plan->serves_everyone, (uint64_t)lifetime),
                              MSG_PILOT_ADMITTED, err)
                : NULL;
    if (!answer)
        return err->kind == ERROR_LIMIT && error_prefix(err, "shorten -wait or -time");
    buffer_add_text(address, plan->manager ?: answer->pilot_admitted.address);
    return token_parse(answer->pilot_admitted.token, token, err) &&
           (token->machine || error_set(err, ERROR_INVALID, "the manager's token names no machine"));
}

bool sender_check(const struct sender *sender, struct error *err)
{
    if (sender->plan->serves_everyone && sender->is_privileged)
        return error_set(
            err, ERROR_DENIED,
            "with -everyone, anyone's job could act as %s, who can administer the pool or read its "
            "signing key; send pilots from an ordinary account that PILOT_SENDERS_FOR_EVERYONE names",
            sender->user);
    AUTO_TOKEN struct token trial = {0};
    AUTO_BUFFER struct buffer manager = {0};
    struct address address;
    if (!admit(sender, &trial, &manager, err) || !address_parse(buffer_text(&manager), &address, err))
        return false;
    if (address_is_loopback(&address))
        log_warning("only pilots on this host can reach the manager at %s: set NETWORK_INTERFACE = * for it, "
                    "or give -manager",
                    buffer_text(&manager));
    return true;
}

static void add_quoted(struct buffer *script, const char *word)
{
    buffer_add_char(script, '\'');
    for (const char *at = word; *at; at++)
        if (*at == '\'')
            buffer_add_text(script, "'\\''");
        else
            buffer_add_char(script, *at);
    buffer_add_char(script, '\'');
}

static void add_command(struct buffer *script, const struct pilot_plan *plan)
{
    AUTO_FREE char *ours = path_beside_program("");
    buffer_add_text(script, "#!/bin/sh\nhow=exec programs=");
    add_quoted(script, plan->programs ?: ours);
    buffer_add_text(
        script, "\n"
                "if [ -f \"$programs\" ]; then\n"
                "    unpacked=$(mktemp -d) || exit\n"
                "    trap 'rm -rf \"$unpacked\"' EXIT\n"
                "    trap exit TERM\n"
                "    tar -x --strip-components=1 --force-local -C \"$unpacked\" -f \"$programs\" || exit\n"
                "    how= programs=$unpacked/bin\n"
                "fi\n");
    buffer_printf(script,
                  "$how \"$programs/kuntur\" pilots %s -inside -cpus %" PRId64 " -memory %" PRId64
                  " -gpus %" PRId64 " -time %" PRId64 " -idle %" PRId64 " -drain %" PRId64,
                  plan->engine->name, plan->size.cpus, plan->size.memory_mb, plan->size.gpus,
                  plan->size.seconds, plan->idle_seconds, plan->drain_seconds);
}

static void add_settings(struct buffer *script, const struct sender *sender, const struct token *token,
                         const char *manager)
{
    buffer_printf(script, "COLLECTOR_HOST = %s\nTRUST_DOMAIN = %s\nUID_DOMAIN = %s\nNETWORK_HOSTNAME = %s\n",
                  manager, token->issuer, config_string(sender->config, KNOB_UID_DOMAIN), token->machine);
    buffer_add_text(script, "DAEMON_LIST = MASTER STARTD\nSHARED_PORT_PORT = 0\nUSER_CONFIG_FILE =\n"
                            "SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/passwords.d\n"
                            "SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/tokens.d\n");
    buffer_printf(script, "%s\n\nSTART = ($(START)) && %s\n", buffer_text(&sender->settings),
                  buffer_text(&sender->start));
}

char *sender_launch(const struct sender *sender, struct error *err)
{
    const struct pilot_plan *plan = sender->plan;
    AUTO_TOKEN struct token token = {0};
    AUTO_BUFFER struct buffer manager = {0}, script = {0};
    if (!admit(sender, &token, &manager, err))
        return NULL;
    /* The name is new and random, so no line of the user's can end the here-document. */
    const char *name = token.machine;
    AUTO_FREE char *secret = token_format(&token);
    add_command(&script, plan);
    buffer_printf(&script, " <<'%s'\n%s\n", name, secret);
    add_settings(&script, sender, &token, buffer_text(&manager));
    buffer_printf(&script, "%s\n", name);
    return plan->engine->submit(name, &plan->size, &plan->engine_options, buffer_text(&script), err)
               ? xstrdup(name)
               : NULL;
}
