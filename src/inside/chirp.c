#include "inside/chirp.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "inside/entry.h"

#define EVERYTHING "9223372036854775807"

enum {
    FIRST_PAUSE_US = 5000,
    LONGEST_PAUSE_US = 900000,
    MOST_OPERANDS = 3
};

enum setting {
    SET_MODE,
    SET_PERMISSIONS,
    SET_OFFSET,
    SET_STRIDE_LENGTH,
    SET_STRIDE_SKIP,
    SET_FLAG,
    SETTING_COUNT
};

static const struct {
    const char *name;
    enum setting first;
    int count; /* of its arguments */
} options[] = {{"-mode", SET_MODE, 1},     {"-perm", SET_PERMISSIONS, 1},
               {"-offset", SET_OFFSET, 1}, {"-stride", SET_STRIDE_LENGTH, 2},
               {"-r", SET_FLAG, 0},        {"-l", SET_FLAG, 0},
               {"-s", SET_FLAG, 0}};

/* In "request", $N is an operand and %N a setting. "source" and "sink" are the operands that name a local
 * file. */
static const struct command {
    const char *name, *options, *operands, *request;
    int source, sink;
} commands[] = {
    {"get_job_attr", "", "NAME", "get_job_attr $1", 0, 0},
    {"set_job_attr", "", "NAME VALUE", "set_job_attr $1 $2", 0, 0},
    {"get_job_attr_delayed", "", "NAME", "get_job_attr_delayed $1", 0, 0},
    {"set_job_attr_delayed", "", "NAME VALUE", "set_job_attr_delayed $1 $2", 0, 0},
    {"ulog", "", "MESSAGE", "ulog $1", 0, 0},
    {"whoami", "", "", "whoami", 0, 0},
    {"fetch", "", "REMOTE LOCAL", "read $1 " EVERYTHING " 0 0 0", 0, 2},
    {"put", "[-mode wactx] [-perm OCTAL] ", "LOCAL REMOTE", "write $2 %0 %1 0 0 0", 1, 0},
    {"read", "[-offset N] [-stride LENGTH SKIP] ", "REMOTE LENGTH", "read $1 $2 %2 %3 %4", 0, 0},
    {"write", "[-offset N] [-stride LENGTH SKIP] ", "REMOTE LOCAL [LENGTH]", "write $1 w 0 %2 %3 %4", 2, 0},
    {"remove", "", "REMOTE", "remove $1", 0, 0},
    {"rmdir", "[-r] ", "REMOTE", "rmdir $1 %5", 0, 0},
    {"getdir", "[-l] ", "REMOTE", "getdir $1 %5", 0, 0},
    {"link", "[-s] ", "OLD NEW", "link $1 $2 %5", 0, 0},
    {"readlink", "", "REMOTE", "readlink $1", 0, 0},
    {"stat", "", "REMOTE", "stat $1", 0, 0},
    {"lstat", "", "REMOTE", "lstat $1", 0, 0},
    {"statfs", "", "REMOTE", "statfs $1", 0, 0},
    {"access", "", "REMOTE MODE", "access $1 $2", 0, 0},
    {"chmod", "", "REMOTE OCTAL", "chmod $1 $2", 0, 0},
    {"chown", "", "REMOTE UID GID", "chown $1 $2 $3", 0, 0},
    {"lchown", "", "REMOTE UID GID", "lchown $1 $2 $3", 0, 0},
    {"truncate", "", "REMOTE LENGTH", "truncate $1 $2", 0, 0},
    {"utime", "", "REMOTE ACCESSED MODIFIED", "utime $1 $2 $3", 0, 0},
};

struct chirp {
    const struct command *command;
    const char *operands[1 + MOST_OPERANDS]; /* from 1 */
    const char *settings[SETTING_COUNT];
    int source, sink;
    int64_t source_left;
    bool has_begun; /* the request has been answered, so it must not be repeated */
};

static bool takes_option(const struct command *command, const char *name)
{
    const char *found = strstr(command->options, name);
    return found && strchr(" ]", found[strlen(name)]);
}

/* Returns how many words the option has, or 0 if it is not one. */
static int read_option(struct chirp *chirp, int count, char **words)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (count <= options[i].count || !text_equal(words[0], options[i].name) ||
            !takes_option(chirp->command, words[0]))
            continue;
        chirp->settings[options[i].first] = "1";
        for (int k = 0; k < options[i].count; k++)
            chirp->settings[(int)options[i].first + k] = words[1 + k];
        return 1 + options[i].count;
    }
    return 0;
}

static bool read_arguments(struct chirp *chirp, int count, char **words, struct error *err)
{
    const struct command *command = chirp->command;
    for (int used = 0; (used = read_option(chirp, count, words)); words += used)
        count -= used;
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, command->operands, " ");
    size_t least = names.count - (strchr(command->operands, '[') != NULL);
    if ((size_t)count < least || (size_t)count > names.count)
        return error_set(err, ERROR_INVALID, "usage: condor_chirp %s %s%s", command->name, command->options,
                         command->operands);
    for (int i = 0; i < count; i++)
        chirp->operands[1 + i] = words[i];
    const char *mode = chirp->settings[SET_MODE], *length = command->source ? chirp->operands[3] : NULL;
    if (mode[strspn(mode, "wactx")])
        return error_set(err, ERROR_INVALID, "-mode takes the letters w, a, c, t and x, not '%s'", mode);
    return !length || (text_to_int(length, &chirp->source_left) && chirp->source_left >= 0) ||
           error_set(err, ERROR_INVALID, "'%s' is not a number of bytes", length);
}

/* A new file is executable if its source is. */
static bool open_source(struct chirp *chirp, struct error *err)
{
    const char *name = chirp->operands[chirp->command->source];
    struct stat file;
    chirp->source = text_equal(name, "-") ? dup(STDIN_FILENO) : open(name, O_RDONLY);
    if (chirp->source < 0 || fstat(chirp->source, &file) < 0)
        return error_from_errno(err, "cannot read '%s'", name);
    if (S_ISDIR(file.st_mode))
        return error_set(err, ERROR_INVALID, "'%s' is a directory", name);
    if (!chirp->settings[SET_PERMISSIONS])
        chirp->settings[SET_PERMISSIONS] = S_ISREG(file.st_mode) && file.st_mode & S_IXUSR ? "755" : "644";
    return true;
}

static void make_request(const struct chirp *chirp, struct buffer *request)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, chirp->command->request, " ");
    VEC_FOREACH (word, &words)
        buffer_add_item(request, **word == '$'   ? chirp->operands[(*word)[1] - '0']
                                 : **word == '%' ? chirp->settings[(*word)[1] - '0']
                                                 : *word);
}

static bool send_source(struct chirp *chirp, struct line *line, struct error *err)
{
    char data[PARCEL_DATA_BYTES];
    for (;;) {
        ssize_t got = read(chirp->source, data, MIN(sizeof data, (size_t)chirp->source_left));
        if (got < 0)
            return error_from_errno(err, "cannot read '%s'", chirp->operands[chirp->command->source]);
        chirp->source_left -= got;
        struct parcel parcel = {.kind = got ? PARCEL_DATA : PARCEL_END, .bytes = {data, (size_t)got}};
        if (!line_send(line, parcel) || !got)
            return true;
    }
}

/* The file is opened late, so that a fetch which is refused leaves it alone. */
static bool deliver(struct chirp *chirp, struct bytes data, struct error *err)
{
    const char *name = chirp->operands[chirp->command->sink] ?: "-";
    if (chirp->sink < 0)
        chirp->sink =
            text_equal(name, "-") ? dup(STDOUT_FILENO) : open(name, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return (chirp->sink >= 0 && fd_write_all(chirp->sink, data.data, data.size)) ||
           error_from_errno(err, "cannot write '%s'", name);
}

static bool try_once(struct chirp *chirp, struct bytes request, struct error *err)
{
    AUTO_LINE struct line line = line_of(-1);
    struct parcel parcel;
    if (!entry_call(0, request, &line, err))
        return false;
    while (line_receive(&line, &parcel, err)) {
        chirp->has_begun = true;
        if (parcel.kind == PARCEL_EXIT)
            return true;
        if (parcel.kind == PARCEL_DATA ? !deliver(chirp, parcel.bytes, err)
                                       : chirp->source >= 0 && !send_source(chirp, &line, err))
            break;
    }
    return false;
}

static bool run(struct chirp *chirp, int count, char **words, struct error *err)
{
    if (!read_arguments(chirp, count, words, err) || (chirp->command->source && !open_source(chirp, err)))
        return false;
    AUTO_BUFFER struct buffer request = {0};
    make_request(chirp, &request);
    for (useconds_t pause = FIRST_PAUSE_US; !try_once(chirp, buffer_bytes(&request), err);
         pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        if (chirp->has_begun || err->kind != ERROR_UNAVAILABLE)
            return false;
        (void)usleep(pause);
    }
    return true;
}

static int print_usage(const char *asked)
{
    bool is_wanted = text_after(asked, "-h") || text_after(asked, "--h");
    FILE *out = is_wanted ? stdout : stderr;
    if (*asked && !is_wanted)
        (void)fprintf(out, "ERROR: '%s' is not supported.\n", asked);
    (void)fputs("Usage, inside a job: condor_chirp COMMAND, which is one of\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        (void)fprintf(out, "  %s %s%s\n", commands[i].name, commands[i].options, commands[i].operands);
    return is_wanted ? EXIT_SUCCESS : EXIT_FAILURE;
}

int chirp_main(int count, char **words)
{
    struct chirp chirp = {
        .settings = {"wct", NULL, "0", "0", "0", "0"}, .source = -1, .sink = -1, .source_left = INT64_MAX};
    for (size_t i = 0; count && i < COUNT_OF(commands); i++)
        if (text_equal(words[0], commands[i].name))
            chirp.command = &commands[i];
    if (!chirp.command)
        return print_usage(count ? words[0] : "");
    struct error err;
    bool succeeded = run(&chirp, count - 1, words + 1, &err);
    fd_release(&chirp.source);
    fd_release(&chirp.sink);
    if (!succeeded)
        (void)fprintf(stderr, "condor_chirp: %s\n", err.text);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
