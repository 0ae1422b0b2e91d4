/* kuntur join: trades an invitation for this host's credentials, writes its configuration, and starts it. */
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/host/daemons.h"
#include "cli/options/option_table.h"
#include "client/client.h"
#include "net/address.h"
#include "net/keyring.h"
#include "net/local.h"

enum {
    OPTION_NAME = OPTION_FIRST_OWN,
    OPTION_NO_START,
};

struct request {
    const char *manager, *secret, *name;
    bool is_not_to_start;
};

/* Where this host's configuration and state will be. */
struct home {
    char *config_file, *local_dir;
};

static void home_release(struct home *home)
{
    free(home->config_file);
    free(home->local_dir);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_NAME)
        request->name = use->arguments[0];
    else if (use->id == OPTION_NO_START)
        request->is_not_to_start = true;
    else if (!request->secret)
        *(request->manager ? &request->secret : &request->manager) = use->typed;
    else
        return error_set(err, ERROR_INVALID, "unexpected '%s' after the secret", use->typed);
    return true;
}

static bool refuse_configured(const char *file, struct error *err)
{
    return error_set(
        err, ERROR_INVALID,
        "this host has a configuration already, '%s'. Move it away, or keep it and give the host a "
        "token from 'condor_token_create -machine HOST'",
        file);
}

static bool choose_home(struct home *home, struct error *err)
{
    const char *chosen = getenv("CONDOR_CONFIG");
    if (chosen && *chosen) {
        AUTO_FREE char *here = getcwd(NULL, 0);
        home->config_file = path_join(here ?: "/", chosen);
        AUTO_FREE char *copy = xstrdup(home->config_file);
        home->local_dir = xstrdup(
            geteuid() == 0 && text_after(copy, "/etc/") ? knob_get(KNOB_LOCAL_DIR)->fallback : dirname(copy));
        return access(chosen, F_OK) < 0 || refuse_configured(chosen, err);
    }
    CLEANUP(config_free) struct config *present = config_load("TOOL", err);
    if (!present)
        return false;
    if (!config_is_personal(present))
        return refuse_configured(config_sources(present)->count ? config_sources(present)->items[0] : "",
                                 err);
    if (local_lock_holder(present, ROLE_MASTER))
        return error_set(err, ERROR_INVALID,
                         "your personal pool is running here; stop it first, with 'kuntur down'");
    home->config_file = config_usual_file();
    AUTO_FREE char *copy = xstrdup(home->config_file);
    home->local_dir = xstrdup(geteuid() == 0 ? knob_get(KNOB_LOCAL_DIR)->fallback : dirname(copy));
    return true;
}

/* Before the invitation is spent. */
static bool prepare_home(const struct home *home, struct error *err)
{
    if (geteuid() == 0) /* the pool's account, and every user, must get through them */
        (void)umask(S_IWGRP | S_IWOTH);
    AUTO_FREE char *copy = xstrdup(home->config_file);
    const char *directories[] = {dirname(copy), home->local_dir};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        if (!directory_make(directories[i], 0755, err))
            return false;
        if (access(directories[i], W_OK) < 0)
            return error_from_errno(err, "cannot write in '%s'", directories[i]);
    }
    return true;
}

/* A value stays a value: a further line or a macro could make the configuration run a program. */
static bool add_setting(struct buffer *text, const char *name, const char *value, struct error *err)
{
    buffer_printf(text, "%s = %s\n", name, value);
    return !strpbrk(value, "\r\n$\\") ||
           error_set(err, ERROR_INVALID, "'%.300s' cannot be written as %s", value, name);
}

static bool compose(const struct request *request, const struct home *home,
                    const struct msg_enrolled *welcome, struct buffer *text, struct error *err)
{
    struct address manager;
    buffer_add_text(text, "# Written by 'kuntur join'.\n");
    return address_parse(request->manager, &manager, err) &&
           add_setting(text, "DAEMON_LIST", *welcome->token ? "MASTER STARTD" : "MASTER SCHEDD", err) &&
           add_setting(text, "CONDOR_HOST", manager.host, err) &&
           add_setting(text, "COLLECTOR_HOST", request->manager, err) &&
           add_setting(text, "NETWORK_HOSTNAME", welcome->host, err) &&
           add_setting(text, "TRUST_DOMAIN", welcome->trust_domain, err) &&
           add_setting(text, "UID_DOMAIN", welcome->uid_domain, err) &&
           add_setting(text, "LOCAL_DIR", home->local_dir, err) &&
           (buffer_add_text(text, "SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/passwords.d\n"
                                  "SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/tokens.d\n"),
            true);
}

static bool store_credential(const struct config *config, const struct msg_enrolled *welcome,
                             struct error *err)
{
    AUTO_FREE char *line = xasprintf("%s\n", welcome->token);
    AUTO_FREE char *path = *welcome->token
                               ? path_join(config_string(config, KNOB_SEC_TOKEN_SYSTEM_DIRECTORY), "pool")
                               : xstrdup(config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE));
    AUTO_FREE char *copy = xstrdup(path);
    const char *directory = dirname(copy);
    return directory_make(directory, 0700, err) &&
           file_replace(path, *welcome->token ? bytes_of_text(line) : welcome->key_file, 0600, err) &&
           keyring_hand_over(config, path, err) && keyring_hand_over(config, directory, err);
}

static bool enrol(const struct request *request, const struct home *home, struct error *err)
{
    struct invitation invitation;
    CLEANUP(config_free) struct config *detected = config_parse("TOOL", "", err);
    if (!detected || !invitation_parse(request->secret, &invitation, err) || !prepare_home(home, err))
        return false;
    AUTO_CHANNEL struct channel *manager = channel_open_invited(request->manager, &invitation, err);
    const char *name = request->name ?: config_string(detected, KNOB_FULL_HOSTNAME);
    const struct message *answer =
        manager ? client_call(manager, MSG(enrol, .host = name), MSG_ENROLLED, err) : NULL;
    AUTO_BUFFER struct buffer text = {0};
    if (!answer || !compose(request, home, &answer->enrolled, &text, err))
        return false;
    CLEANUP(config_free) struct config *config = config_parse("TOOL", buffer_text(&text), err);
    if (!config || !store_credential(config, &answer->enrolled, err) ||
        !file_replace(home->config_file, buffer_bytes(&text), 0644, err))
        return false;
    (void)printf("This host is the %s '%s' of the pool at %s. Its configuration is %s\n",
                 *answer->enrolled.token ? "execute machine" : "access point", answer->enrolled.host,
                 request->manager, home->config_file);
    (void)fflush(stdout);
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"name", 2, OPTION_NAME, "HOST", "this host's name in the pool, unless the invitation has one"},
        {"no-start", 2, OPTION_NO_START, "", "only write the configuration"},
        {0},
    };
    static const struct option_parser parser = {"[OPTION]... MANAGER SECRET", {options}, apply};
    struct request request = {0};
    __attribute__((cleanup(home_release))) struct home home = {0};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err))
        return command_fail(&err);
    if (!request.secret)
        error_set(&err, ERROR_INVALID,
                  "run 'kuntur invite' on the manager, and then here the line that it prints");
    if (!request.secret || !choose_home(&home, &err) || !enrol(&request, &home, &err))
        return command_fail(&err);
    return request.is_not_to_start ? 0 : host_start_master();
}

const struct command command_join = {
    .name = "join",
    .summary = "Join a pool with the line that 'kuntur invite' printed",
    .run = run,
};
