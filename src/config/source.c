/* Text from files and commands, and its division into lines. */
#include "config/source.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/words.h"

void source_release(struct source *source)
{
    free(source->name);
    buffer_release(&source->text);
    *source = (struct source){0};
}

/* Names a source whose text has been read, and checks that it is text. */
static bool accept_text(struct source *source, const char *name, struct error *err)
{
    source->name = xstrdup(name);
    const char *text = buffer_text(&source->text);
    if (text_after(text, "\xff\xfe") || text_after(text, "\xfe\xff"))
        return error_set(err, ERROR_INVALID, "'%s' is saved as UTF-16: save it as UTF-8", name);
    if (strlen(text) != source->text.size)
        return error_set(err, ERROR_INVALID, "'%s' is not a text file: byte %zu is a NUL", name,
                         strlen(text) + 1);
    const char *carriage_return = strchr(text, '\r');
    if (carriage_return && carriage_return[1] && !strchr(text, '\n'))
        return error_set(err, ERROR_INVALID, "the lines of '%s' end in CR alone: save it with LF or CRLF",
                         name);
    source->next = (size_t)(text_without_mark(text) - text);
    return true;
}

bool source_from_text(struct source *source, const char *name, struct bytes text, struct error *err)
{
    buffer_add(&source->text, text.data, text.size);
    return accept_text(source, name, err);
}

bool source_from_file(struct source *source, const char *path, struct error *err)
{
    if (!text_equal(path, "-"))
        return file_read(path, SOURCE_MAX_BYTES, &source->text, err) && accept_text(source, path, err);
    const char *name = "standard input";
    return fd_read_all(STDIN_FILENO, name, SOURCE_MAX_BYTES, &source->text, err) &&
           accept_text(source, name, err);
}

/* Returns the reading end of the program's standard output, or -1 with errno set. */
static int start_program(char **argv, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    AUTO_FD int reading = ends[0];
    posix_spawn_file_actions_t actions;
    (void)posix_spawn_file_actions_init(&actions);
    int problem = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (!problem)
        problem = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    fd_release(&ends[1]);
    errno = problem;
    return problem ? -1 : fd_take(&reading);
}

bool source_from_command(struct source *source, const char *command, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    AUTO_FREE char *copy = xstrdup(command);
    if (!words_parse_setting(text_trim(copy), &words, err))
        return false;
    if (!words.count)
        return error_set(err, ERROR_INVALID, "the command to run is empty");
    VEC_PUSH(&words, NULL);
    pid_t pid = 0;
    int output = start_program(words.items, &pid);
    if (output < 0)
        return error_from_errno(err, "cannot run '%s'", command);
    bool read_whole = fd_read_all(output, command, SOURCE_MAX_BYTES, &source->text, err);
    fd_release(&output);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_from_errno(err, "cannot wait for '%s'", command);
    if (!read_whole)
        return false;
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_INVALID, "'%s' was killed by signal %d", command, WTERMSIG(status));
    if (WEXITSTATUS(status))
        return error_set(err, ERROR_INVALID, "'%s' exited with status %d", command, WEXITSTATUS(status));
    return accept_text(source, command, err);
}

char *source_next_line(struct source *source)
{
    if (source->next >= source->text.size)
        return NULL;
    char *line = source->text.data + source->next, *end = strchrnul(line, '\n');
    *end = '\0';
    source->next += (size_t)(end - line) + 1;
    source->line = ++source->lines_read;
    return text_trim(line);
}

char *source_next_statement(struct source *source)
{
    char *statement = NULL;
    do
        statement = source_next_line(source);
    while (statement && (!*statement || *statement == '#'));
    if (!statement)
        return NULL;

    int first_line = source->line;
    char *end = strchr(statement, '\0');
    for (bool continued = end[-1] == '\\'; continued;) {
        *--end = '\0';
        const char *line = source_next_line(source);
        size_t length = line ? strlen(line) : 0;
        continued = length && line[length - 1] == '\\';
        /* Of a comment only its backslash counts, so that an item of a long list can be commented out. */
        size_t kept = length && *line == '#' ? continued : length;
        if (kept)
            end = (char *)memmove(end, line + length - kept, kept + 1) + kept;
    }
    source->line = first_line;
    return text_trim(statement);
}
