/* kuntur-web, which 'kuntur web' runs: a program apart, so that no other command loads an HTTP server. */
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "web/routes.h"
#include "web/server.h"

enum {
    WORD_FORM = 1,
    WORD_ADDRESS,
    WORD_PORT,
    WORD_CERTIFICATE,
    WORD_KEY,
    WORD_NAMES,
    WORD_COUNT
};

static void announce(const struct server *server, bool as_json)
{
    AUTO_FREE char *link = xasprintf("%s/#token=%s", server_url(server), server_token(server));
    if (as_json) {
        json_auto_t *said = json_object();
        put_text(said, "url", server_url(server));
        put_text(said, "token", server_token(server));
        put_text(said, "link", link);
        (void)json_dumpf(said, stdout, 0);
        (void)putchar('\n');
    } else {
        (void)printf(
            "The dashboard is at\n\n    %s\n\nWhoever has this link acts as you, until Ctrl-C stops the "
            "server.\n",
            link);
    }
    (void)fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "routes")) {
        for (const struct route_row *route = routes; route->method; route++)
            (void)printf("%s %s\n", route->method, route->path);
        return EXIT_SUCCESS;
    }
    int64_t port = 0;
    if (argc != WORD_COUNT || !text_to_int(argv[WORD_PORT], &port)) {
        (void)fputs("kuntur-web is started by 'kuntur web'\n", stderr);
        return EXIT_FAILURE;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    fd_raise_limit();
    json_object_seed(0);
    const struct server_options options = {argv[WORD_ADDRESS], (int)port, argv[WORD_CERTIFICATE],
                                           argv[WORD_KEY], argv[WORD_NAMES]};
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    CLEANUP(server_free) struct server *server = config ? server_new(config, &options, &err) : NULL;
    if (!server) {
        (void)fprintf(stderr, "ERROR: %s\n", err.text);
        return EXIT_FAILURE;
    }
    announce(server, text_equal(argv[WORD_FORM], "json"));
    if (!server_run(server))
        _exit(EXIT_SUCCESS);
    return EXIT_SUCCESS;
}
