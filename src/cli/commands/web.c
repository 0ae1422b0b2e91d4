/* kuntur web. The work is kuntur-web's, so that no other command loads an HTTP server. */
#include "base/buffer.h"
#include "cli/command.h"
#include "cli/options/option_table.h"

enum {
    OPTION_PORT = OPTION_FIRST_OWN,
    OPTION_LISTEN,
    OPTION_CERTIFICATE,
    OPTION_KEY,
    OPTION_HOST,
    OPTION_JSON,
};

static const char usage[] =
    "[OPTION]...\n\n"
    "Serves the dashboard, the REST API and /metrics until Ctrl-C, and prints a link that signs you in.\n\n"
    "Examples:\n"
    "  kuntur web\n"
    "  kuntur web --port 0 --json\n"
    "  kuntur web --listen 0.0.0.0 --port 8443 --tls-cert cert.pem --tls-key key.pem\n";

static const struct option_row options[] = {
    {"port", 1, OPTION_PORT, "NUMBER", "0 is any; the default is 9680, or any if that is taken"},
    {"listen", 1, OPTION_LISTEN, "ADDRESS", "in place of 127.0.0.1; beyond loopback it needs TLS"},
    {"tls-cert", 5, OPTION_CERTIFICATE, "FILE", "the certificate and its chain, as PEM"},
    {"tls-key", 5, OPTION_KEY, "FILE", "its private key"},
    {"host", 2, OPTION_HOST, "NAME", "a further name by which browsers reach the server; may be repeated"},
    {"json", 1, OPTION_JSON, "", "print the url, the token and the link as one line of JSON"},
    {0},
};

struct request {
    const char *address, *port, *certificate, *key;
    struct buffer names;
    bool as_json;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    int64_t port = 0;
    switch (use->id) {
    case OPTION_PORT:
        request->port = use->arguments[0];
        return option_number(use, 0, &port, err) &&
               (port <= UINT16_MAX || error_set(err, ERROR_INVALID, "no port is above %d", UINT16_MAX));
    case OPTION_LISTEN:
        request->address = use->arguments[0];
        return true;
    case OPTION_CERTIFICATE:
        request->certificate = use->arguments[0];
        return true;
    case OPTION_KEY:
        request->key = use->arguments[0];
        return true;
    case OPTION_HOST:
        buffer_printf(&request->names, "%s ", use->arguments[0]);
        return true;
    case OPTION_JSON:
        request->as_json = true;
        return true;
    default:
        return error_set(err, ERROR_INVALID, "unexpected '%s': there are only options", use->typed);
    }
}

static bool become_server(const struct request *request, struct error *err)
{
    if (!*request->certificate != !*request->key)
        return error_set(err, ERROR_INVALID, "--tls-cert and --tls-key go together");
    const char *words[] = {"kuntur-web",
                           request->as_json ? "json" : "text",
                           request->address,
                           request->port,
                           request->certificate,
                           request->key,
                           buffer_text(&request->names),
                           NULL};
    return command_become(words, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct request request = {.address = "127.0.0.1", .port = "-1", .certificate = "", .key = ""};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && become_server(&request, &err);
    buffer_release(&request.names);
    return ok ? 0 : command_fail(&err);
}

const struct command command_web = {
    .name = "web",
    .summary = "Serve the dashboard, the REST API and Prometheus metrics",
    .run = run,
};
