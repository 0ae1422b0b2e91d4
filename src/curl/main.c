/* kuntur-curl: the transfer plugin for http, https and file URLs. It is a program of its own because loading
 * libcurl takes milliseconds.
 *
 *     kuntur-curl -classad
 *     kuntur-curl -infile REQUESTS -outfile RESULTS [-upload]
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "classad/reader.h"
#include "curl/fetch.h"
#include "transfer/plugin.h"

enum {
    MOST_REQUEST_BYTES = 1 << 30,
    EXIT_USAGE = 2
};

struct work {
    CURL *curl;
    bool uploads, has_failed;
    struct buffer results;
};

static bool serve_request(struct classad *request, void *context)
{
    struct work *work = context;
    const struct fetch fetch = {.url = classad_get_string(request, ATTR("Url"), ""),
                                .path = classad_get_string(request, ATTR("LocalFileName"), ""),
                                .uploads = work->uploads,
                                .stall_seconds = classad_get_int(request, ATTR(PLUGIN_STALL_SECONDS), 0),
                                .retries = classad_get_int(request, ATTR(PLUGIN_RETRIES), 0)};
    struct error err;
    int64_t bytes = 0;
    bool succeeded = fetch_run(work->curl, &fetch, &bytes, &err);
    AUTO_AD struct classad *result = classad_new(NULL);
    classad_set_string(result, ATTR("TransferUrl"), fetch.url);
    classad_set_string(result, ATTR("TransferFileName"), fetch.path);
    classad_set_bool(result, ATTR("TransferSuccess"), succeeded);
    classad_set_int(result, ATTR("TransferTotalBytes"), bytes);
    if (!succeeded) {
        classad_set_string(result, ATTR("TransferError"), err.text);
        classad_set_int(result, ATTR(PLUGIN_LOCAL_ERRNO), err.os_errno);
    }
    classad_print_new(result, &work->results);
    buffer_add_char(&work->results, '\n');
    work->has_failed |= !succeeded;
    /* Input is of no use unless it is whole, and a server that is down would be waited for again and again.
     */
    return succeeded || (work->uploads && err.kind != ERROR_UNAVAILABLE);
}

static bool serve(struct work *work, const char *requests_path, const char *results_path, struct error *err)
{
    AUTO_BUFFER struct buffer requests = {0};
    if (!file_read(requests_path, MOST_REQUEST_BYTES, &requests, err) ||
        !classad_read_all(buffer_bytes(&requests), CLASSAD_FORMAT_NEW, requests_path, serve_request, work,
                          err))
        return false;
    AUTO_FD int fd = open(results_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && fd_write_all(fd, work->results.data, work->results.size)) ||
           error_from_errno(err, "cannot write '%s'", results_path);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "-classad"))
        return puts("MultipleFileSupport = true\nPluginType = \"FileTransfer\"\nPluginVersion = "
                    "\"" KUNTUR_VERSION "\"\nProtocolVersion = 2\nSupportedMethods = \"" PLUGIN_OWN_METHODS
                    "\"") < 0;
    struct work work = {.uploads = argc == 6 && text_equal(argv[5], "-upload")};
    if (argc != 5 + work.uploads || !text_equal(argv[1], "-infile") || !text_equal(argv[3], "-outfile")) {
        (void)fputs("Usage: kuntur-curl -classad | -infile REQUESTS -outfile RESULTS [-upload]\n", stderr);
        return EXIT_USAGE;
    }
    struct error err;
    work.curl = curl_easy_init();
    bool has_served = work.curl ? serve(&work, argv[2], argv[4], &err)
                                : error_set(&err, ERROR_SYSTEM, "libcurl cannot start");
    if (!has_served)
        (void)fprintf(stderr, "%s\n", err.text);
    curl_easy_cleanup(work.curl);
    buffer_release(&work.results);
    return !has_served || work.has_failed;
}
