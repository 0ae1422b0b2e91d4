/* What runs, and where: the universe, the container, the initial directory and the executable. */
#include <errno.h>

#include "base/job.h"
#include "submit/rules/rules.h"

/* In the order of their features. */
static const char *const universe_names[] = {"vanilla",  "local", "scheduler", "container", "docker",
                                             "parallel", "java",  "grid",      "vm",        NULL};
static const int universe_numbers[] = {
    UNIVERSE_VANILLA, UNIVERSE_LOCAL, UNIVERSE_SCHEDULER, UNIVERSE_VANILLA, UNIVERSE_VANILLA, 11, 10, 9, 13};
_Static_assert(FEATURE_VANILLA == 0 && COUNT_OF(universe_numbers) == FEATURE_VM + 1,
               "the universes must be the first features");

enum submit_feature_id universe_of(struct draft *draft)
{
    const char *name = draft_text_or(draft, CMD_universe, KNOB_DEFAULT_UNIVERSE);
    size_t universe = name ? draft_choose(draft, CMD_universe, name, universe_names) : FEATURE_VANILLA;
    if (universe == FEATURE_VANILLA &&
        (draft_text(draft, CMD_container_image) || draft_text(draft, CMD_docker_image)))
        return FEATURE_CONTAINER;
    return (enum submit_feature_id)universe;
}

char *image_to_transfer(struct draft *draft)
{
    const char *given = draft_text(draft, CMD_container_image);
    AUTO_FREE char *image = given ? draft_unquoted(given) : NULL;
    if (!image || text_after(image, "docker://") || text_after(image, "oras://") ||
        text_after(image, "/cvmfs") || !draft_bool(draft, CMD_transfer_container, true))
        return NULL;
    /* With a final slash, only a directory's contents would travel. */
    for (size_t length = strlen(image); length && image[length - 1] == '/';)
        image[--length] = '\0';
    return TAKE(image);
}

static void set_container_image(struct draft *draft, const char *given)
{
    AUTO_FREE char *image = draft_unquoted(given);
    const char *extension = strrchr(image, '.');
    draft_set_bool(draft,
                   text_after(image, "docker:")                 ? ATTR("WantDockerImage")
                   : extension && text_equal(extension, ".sif") ? ATTR("WantSIF")
                                                                : ATTR("WantSandboxImage"),
                   true);
    AUTO_FREE char *sent = image_to_transfer(draft);
    if (sent)
        draft_set_string(draft, ATTR("ContainerImageFullPath"), image);
    draft_set_string(draft, ATTR("ContainerImage"), sent ? basename(sent) : image);
}

static void set_container(struct draft *draft, bool is_docker)
{
    const char *docker = draft_text(draft, CMD_docker_image), *image = draft_text(draft, CMD_container_image);
    draft_set_bool(draft, is_docker ? ATTR("WantDocker") : ATTR("WantContainer"), true);
    if (docker && image) {
        draft_fail(draft, CMD_container_image, "docker_image is set too: keep one of them");
    } else if (docker) {
        AUTO_FREE char *name = draft_unquoted(docker);
        draft_set_string(draft, ATTR("DockerImage"), name);
        if (!is_docker)
            draft_set_bool(draft, ATTR("WantDockerImage"), true);
    } else if (image && !is_docker) {
        set_container_image(draft, image);
    } else {
        draft_fail(draft, CMD_universe, "the job has no image: add %s",
                   is_docker ? "docker_image" : "container_image");
    }
}

void rule_universe(struct draft *draft)
{
    enum submit_feature_id universe = universe_of(draft);
    /* An image that implies its universe speaks for itself. */
    if (universe != FEATURE_CONTAINER || draft_text(draft, CMD_universe))
        draft_use_feature(draft, CMD_universe, universe);
    draft_set_int(draft, ATTR("JobUniverse"), universe_numbers[universe]);
    if (universe == FEATURE_CONTAINER || universe == FEATURE_DOCKER)
        set_container(draft, universe == FEATURE_DOCKER);
    int64_t hosts = universe == FEATURE_PARALLEL ? draft_int(draft, CMD_machine_count, 0) : 1;
    if (hosts < 1)
        draft_fail(draft, CMD_universe, "the job needs a machine_count of 1 or more");
    draft_set_int(draft, ATTR("MinHosts"), hosts);
    draft_set_int(draft, ATTR("MaxHosts"), hosts);
}

static void refuse_file(struct draft *draft, enum submit_command_id command, const char *what,
                        const char *path, int problem)
{
    if (problem == EACCES && draft->files.as_other)
        draft_fail(
            draft, command,
            "root's jobs run as %s, who cannot use the %s '%s'; open it and the directories above it to "
            "that account, or submit as an ordinary user",
            draft->owner, what, path);
    else
        draft_fail(draft, command, "cannot use the %s '%s': %s; check the name and its permissions", what,
                   path, strerror(problem));
}

void rule_directory(struct draft *draft)
{
    const char *directory = draft_directory(draft);
    const struct file_facts *facts = files_examine(&draft->files, directory);
    if (!draft->files.is_blind && (facts->problem || !facts->is_directory))
        refuse_file(draft, CMD_initialdir, "directory", directory, facts->problem ? facts->problem : ENOTDIR);
    draft_set_string(draft, ATTR("Iwd"), directory);
}

static void check_program(struct draft *draft, const char *given, const char *path)
{
    const struct file_facts *facts = files_examine_program(&draft->files, path);
    if (facts->problem == ENOENT && !strchr(given, '/'))
        draft_fail(draft, CMD_executable,
                   "the executable '%s' does not exist; PATH is not searched, so give its path", path);
    else if (facts->problem || facts->is_directory)
        refuse_file(draft, CMD_executable, "executable", path, facts->problem ? facts->problem : EISDIR);
    if (!facts->has_crlf_interpreter)
        return;
    const char *const trouble =
        "the script's #! line ends in CRLF, as Windows saves it, so Linux cannot run it";
    if (draft->options->allow_crlf_script)
        draft_warn(draft, CMD_executable, "%s; convert it with dos2unix before the job starts", trouble);
    else
        draft_fail(draft, CMD_executable, "%s; convert it with dos2unix, or pass -allow-crlf-script",
                   trouble);
}

void rule_executable(struct draft *draft)
{
    const char *given = draft_text(draft, CMD_shell) ? "/bin/sh" : draft_text(draft, CMD_executable);
    enum submit_feature_id universe = universe_of(draft);
    if (!given && !draft->options->is_interactive && universe != FEATURE_CONTAINER &&
        universe != FEATURE_DOCKER)
        draft_fail(draft, CMD_executable,
                   "the job has no executable: add 'executable = PROGRAM' before queue");
    if (!given || draft_text(draft, CMD_shell) || !draft_bool(draft, CMD_transfer_executable, true)) {
        draft_set_string(draft, ATTR("Cmd"), given ? given : "");
        draft_set_bool(draft, ATTR("TransferExecutable"), false);
        return;
    }
    const char *path = draft_submit_path(draft, given);
    if (!strstr(path, "$$("))
        check_program(draft, given, path);
    draft_set_string(draft, ATTR("Cmd"), path);
}
