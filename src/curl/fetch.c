/* fetch.c: the settings of a request, and which failures may pass. */
#include "curl/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"

enum {
    MOST_REDIRECTS = 20,
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 60 * 1000,
    BUFFER_BYTES = 256 << 10,
    HTTP_FIRST_REDIRECT = 300,
};

struct local_file {
    int fd;
    int failure; /* errno */
    int64_t bytes;
};

static size_t write_local(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct local_file *file = context;
    file->bytes += (int64_t)size;
    if (fd_write_all(file->fd, data, size))
        return size;
    file->failure = errno;
    return 0;
}

static size_t discard(char *data, size_t one, size_t size, void *context)
{
    (void)data, (void)one, (void)context;
    return size;
}

static size_t read_local(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct local_file *file = context;
    ssize_t got = TEMP_FAILURE_RETRY(pread(file->fd, data, size, file->bytes));
    if (got < 0) {
        file->failure = errno;
        return CURL_READFUNC_ABORT;
    }
    file->bytes += got;
    return (size_t)got;
}

/* An upload starts again after a redirection. */
static int seek_local(void *context, curl_off_t offset, int origin)
{
    ((struct local_file *)context)->bytes = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static void limit_protocols(CURL *curl)
{
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,file");
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS | CURLPROTO_FILE));
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

/* A bundled libcurl does not know where this host keeps its authorities. */
static void choose_authorities(CURL *curl)
{
    static const char *const stores[] = {
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* RHEL */
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    };
    const char *file = getenv("X509_CERT_FILE");
    for (size_t i = 0; !file && i < COUNT_OF(stores); i++)
        if (access(stores[i], R_OK) == 0)
            file = stores[i];
    if (file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    if (getenv("X509_CERT_DIR"))
        curl_easy_setopt(curl, CURLOPT_CAPATH, getenv("X509_CERT_DIR"));
}

static void set_up(CURL *curl, const struct fetch *fetch, const char *url, struct local_file *file,
                   off_t size)
{
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    limit_protocols(curl);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "kuntur/" KUNTUR_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_POSTREDIR, (long)CURL_REDIR_POST_ALL);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)fetch->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)fetch->stall_seconds);
    choose_authorities(curl);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, fetch->uploads ? discard : write_local);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    if (!fetch->uploads)
        return;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_local);
    curl_easy_setopt(curl, CURLOPT_READDATA, file);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_local);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, file);
}

static bool may_pass(CURLcode code, long status)
{
    switch (code) {
    case CURLE_HTTP_RETURNED_ERROR:
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static bool fail_locally(const struct fetch *fetch, struct error *err)
{
    return error_from_errno(err, "cannot %s '%s'", fetch->uploads ? "read" : "write", fetch->path);
}

/* A failure that may pass is ERROR_UNAVAILABLE. */
static bool try_once(CURL *curl, const struct fetch *fetch, const char *url, int64_t *bytes,
                     struct error *err)
{
    AUTO_FD int fd = fetch->uploads ? open(fetch->path, O_RDONLY | O_CLOEXEC)
                                    : open(fetch->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return fail_locally(fetch, err);
    struct local_file file = {.fd = fd};
    char detail[CURL_ERROR_SIZE] = "";
    set_up(curl, fetch, url, &file, st.st_size);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    *bytes = file.bytes;

    errno = file.failure;
    if (file.failure || close(fd_take(&fd)) < 0)
        return fail_locally(fetch, err);
    if (code == CURLE_OK && status >= HTTP_FIRST_REDIRECT)
        return error_set(err, ERROR_INVALID, "the server answered %ld, and named no other place", status);
    return code == CURLE_OK || error_set(err, may_pass(code, status) ? ERROR_UNAVAILABLE : ERROR_INVALID,
                                         "%s", *detail ? detail : curl_easy_strerror(code));
}

/* libcurl takes a directory for an empty file, and makes none for an upload. */
static bool prepare_file_url(const struct fetch *fetch, const char *url, struct error *err)
{
    CURLU *parts = curl_url();
    char *path = NULL;
    struct stat st;
    bool is_ready = true;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_PATH, &path, CURLU_URLDECODE) == CURLUE_OK) {
        if (fetch->uploads)
            is_ready = directory_make(dirname(path), 0777, err);
        else if (stat(path, &st) < 0 || access(path, R_OK) < 0)
            is_ready = error_from_errno(err, "cannot read '%s'", path);
        else if (S_ISDIR(st.st_mode))
            is_ready = error_set(err, ERROR_INVALID, "'%s' is a directory; name the files in it", path);
    }
    err->os_errno = 0;
    curl_free(path);
    curl_url_cleanup(parts);
    return is_ready;
}

static void pause_before_retry(int64_t tries)
{
    /* At random, so that many jobs that failed together do not all come back together. */
    int64_t ms = MIN((int64_t)FIRST_PAUSE_MS << MIN(tries - 1, 16), LONGEST_PAUSE_MS);
    ms += ms * (getpid() % 64) / 64;
    (void)nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

bool fetch_run(CURL *curl, const struct fetch *fetch, int64_t *bytes, struct error *err)
{
    AUTO_BUFFER struct buffer url = {0};
    for (const char *c = fetch->url; *c; c++)
        buffer_add(&url, *c == ' ' ? "%20" : c, *c == ' ' ? strlen("%20") : 1);
    if (text_after_nocase(fetch->url, "file:") && !prepare_file_url(fetch, buffer_text(&url), err))
        return false;

    for (int64_t tries = 1; !try_once(curl, fetch, buffer_text(&url), bytes, err); tries++) {
        if (!fetch->uploads)
            (void)unlink(fetch->path);
        if (err->kind != ERROR_UNAVAILABLE || tries > fetch->retries)
            return tries > 1 && error_prefix(err, "after %lld tries", (long long)tries);
        pause_before_retry(tries);
    }
    return true;
}
