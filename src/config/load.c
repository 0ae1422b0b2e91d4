/* Where a configuration comes from, and in what order. */
#define PCRE2_CODE_UNIT_WIDTH 8

#include <errno.h>
#include <libgen.h>
#include <pcre2.h>
#include <pwd.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/loaded.h"
#include "config/local_universe.h"
#include "config/statement.h"

#define HOST_FILE "/etc/kuntur/kuntur.conf"
#define OVERRIDE_PREFIX "_CONDOR_"
/* Set by config_export, so that a personal pool's daemons need not share their parent's user and home. */
#define PERSONAL_VARIABLE "KUNTUR_PERSONAL_DIR"

enum {
    MOST_LIST_CHANGES = 100
};

DEFINE_CLEANUP(pcre2_code *, pcre2_code_free)
DEFINE_CLEANUP(pcre2_match_data *, pcre2_match_data_free)

static bool read_source(struct config *config, struct source *source, struct error *err)
{
    struct statement_reader reader = {
        .macros = config->macros, .warnings = &config->warnings, .included = &config->sources};
    bool read = statements_read(&reader, source, err);
    detector_forget(&config->detector);
    return read;
}

static bool read_text(struct config *config, const char *name, const char *text, struct error *err)
{
    AUTO_SOURCE struct source source = {0};
    return source_from_text(&source, name, bytes_of_text(text), err) && read_source(config, &source, err);
}

static bool is_command(const char *name)
{
    return *name && name[strlen(name) - 1] == '|';
}

static bool read_file(struct config *config, const char *name, struct error *err)
{
    AUTO_SOURCE struct source source = {0};
    AUTO_FREE char *command = is_command(name) ? xstrndup(name, strlen(name) - 1) : NULL;
    if (!(command ? source_from_command(&source, command, err) : source_from_file(&source, name, err)))
        return error_prefix(err, "cannot read the configuration");
    strings_add(&config->sources, name);
    return read_source(config, &source, err);
}

/* A knob as it stands so far. It must not be cached, since a later file may change it. */
static bool read_knob(const struct config *config, enum knob_id id, struct knob_value *value,
                      struct error *err)
{
    return knob_value_read(config, knob_get(id)->name, knob_get(id)->type, value, err);
}

static bool list_directory(const struct config *config, const char *directory, struct strings *names,
                           struct error *err)
{
    if (directory_list(directory, names) || errno == ENOENT)
        return true;
    error_from_errno(err, "cannot read '%s'", directory);
    return config_blame(config, knob_get(KNOB_LOCAL_CONFIG_DIR)->name, err);
}

static bool read_directory(struct config *config, const char *directory, struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_KNOB_VALUE struct knob_value pattern = {0};
    if (!list_directory(config, directory, &names, err) ||
        !read_knob(config, KNOB_LOCAL_CONFIG_DIR_EXCLUDE_REGEXP, &pattern, err))
        return false;
    int problem = 0;
    size_t offset = 0;
    CLEANUP(pcre2_code_free)
    pcre2_code *excluded =
        pcre2_compile((PCRE2_SPTR)pattern.text, PCRE2_ZERO_TERMINATED, 0, &problem, &offset, NULL);
    if (!excluded) {
        error_set(err, ERROR_INVALID, "'%s' is not a regular expression: see column %zu", pattern.text,
                  offset + 1);
        return config_blame(config, knob_get(KNOB_LOCAL_CONFIG_DIR_EXCLUDE_REGEXP)->name, err);
    }
    CLEANUP(pcre2_match_data_free) pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    VEC_FOREACH (name, &names) {
        if (*pattern.text &&
            pcre2_match(excluded, (PCRE2_SPTR)*name, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL) >= 0)
            continue;
        AUTO_FREE char *path = path_join(directory, *name);
        struct stat status;
        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && !read_file(config, path, err))
            return false;
    }
    return true;
}

static bool read_local_file(struct config *config, const char *name, struct error *err)
{
    if (is_command(name) || access(name, F_OK) == 0)
        return read_file(config, name, err);
    error_from_errno(err, "cannot find '%s' (if it is optional, set REQUIRE_LOCAL_CONFIG_FILE = false)",
                     name);
    config_blame(config, knob_get(KNOB_LOCAL_CONFIG_FILE)->name, err);
    AUTO_KNOB_VALUE struct knob_value required = {0};
    return read_knob(config, KNOB_REQUIRE_LOCAL_CONFIG_FILE, &required, err) && required.real == 0;
}

/* LOCAL_CONFIG_FILE or LOCAL_CONFIG_DIR, which what is read may change. */
struct source_list {
    enum knob_id knob;
    bool (*read_item)(struct config *config, const char *item, struct error *err);
    bool change_drops_rest; /* of the list as it was */
    struct strings done;
};

/* Reads the items that earlier rounds have not. */
static bool read_round(struct config *config, struct source_list *list, struct error *err)
{
    AUTO_KNOB_VALUE struct knob_value before = {0};
    if (!read_knob(config, list->knob, &before, err))
        return false;
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, before.text, is_command(before.text) ? "" : LIST_SEPARATORS);
    size_t done_earlier = list->done.count;
    VEC_FOREACH (item, &items) {
        if (strings_contain(&(struct strings){.items = list->done.items, .count = done_earlier}, *item))
            continue;
        strings_add(&list->done, *item);
        AUTO_KNOB_VALUE struct knob_value after = {0};
        if (!list->read_item(config, *item, err) || !read_knob(config, list->knob, &after, err))
            return false;
        if (list->change_drops_rest && !text_equal(before.text, after.text))
            break;
    }
    return true;
}

static bool read_list(struct config *config, struct source_list *list, struct error *err)
{
    for (int round = 0; round < MOST_LIST_CHANGES; round++) {
        size_t done_earlier = list->done.count;
        if (!read_round(config, list, err))
            return false;
        if (list->done.count == done_earlier)
            return true;
    }
    error_set(err, ERROR_LIMIT, "the files that it names keep changing it: the limit is %d times",
              MOST_LIST_CHANGES);
    return config_blame(config, knob_get(list->knob)->name, err);
}

static bool read_local_sources(struct config *config, struct error *err)
{
    struct source_list directories = {.knob = KNOB_LOCAL_CONFIG_DIR, .read_item = read_directory};
    struct source_list files = {
        .knob = KNOB_LOCAL_CONFIG_FILE, .read_item = read_local_file, .change_drops_rest = true};
    bool read = read_list(config, &directories, err) && read_list(config, &files, err) &&
                read_list(config, &directories, err);
    strings_release(&directories.done);
    strings_release(&files.done);
    return read;
}

/* The caller owns the result, which is NULL if the user has no home. */
static char *path_in_home(const char *name)
{
    const char *home = getenv("HOME");
    if (home && *home == '/')
        return path_join(home, name);
    char storage[16384];
    struct passwd entry, *found = NULL;
    (void)getpwuid_r(getuid(), &entry, storage, sizeof storage, &found);
    return found ? path_join(found->pw_dir, name) : NULL;
}

static char *find_personal_directory(void)
{
    const char *exported = getenv(PERSONAL_VARIABLE), *state = getenv("XDG_STATE_HOME");
    if (exported || getuid() == 0)
        return xstrdup(exported ? exported : "/var/lib/kuntur-personal");
    /* Homes are often shared between hosts, and a pool's state cannot be. */
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    AUTO_FREE char *base = state && *state == '/' ? xstrdup(state) : path_in_home(".local/state");
    return base ? xasprintf("%s/kuntur/%.*s", base, (int)strcspn(host, "."), host) : xstrdup("");
}

static bool describe_personal_pool(struct config *config, struct error *err)
{
    const char *name = "<Personal pool>";
    config->personal_directory = find_personal_directory();
    if (!*config->personal_directory && !getenv(OVERRIDE_PREFIX "LOCAL_DIR"))
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no home directory to keep a personal pool in: set HOME");
    return macros_set(config->macros, "LOCAL_DIR", config->personal_directory, (struct macro_origin){name, 0},
                      err) &&
           read_text(
               config, name,
               "use ROLE : Personal\nNETWORK_INTERFACE = 127.0.0.1\nSHARED_PORT_PORT = 0\nNO_DNS = true\n"
               "EXECUTE = $(LOCAL_DIR)/x\n", /* jobs make sockets beneath it, whose paths have 107 bytes */
               err);
}

char *config_usual_file(void)
{
    AUTO_FREE char *personal = find_personal_directory();
    return getuid() == 0 || !*personal ? xstrdup(HOST_FILE) : path_join(personal, "kuntur.conf");
}

static const char *find_root_file(const char *usual)
{
    static const char *const places[] = {HOST_FILE, "/etc/condor/condor_config",
                                         "/usr/local/etc/condor_config"};
    const char *chosen = getenv("CONDOR_CONFIG");
    AUTO_FREE char *personal = find_personal_directory();
    AUTO_FREE char *for_clients = path_join(personal, CLIENTS_CONFIG_NAME);
    if (chosen && *chosen && !text_equal(chosen, for_clients))
        return chosen;
    /* A file that we may not look at is still the host's configuration. */
    for (size_t i = 0; i < COUNT_OF(places) && !getenv(PERSONAL_VARIABLE); i++)
        if (access(places[i], F_OK) == 0 || errno == EACCES)
            return places[i];
    return !getenv(PERSONAL_VARIABLE) && access(usual, F_OK) == 0 ? usual : NULL;
}

static bool read_root_file(struct config *config, const char *name, struct error *err)
{
    config->root_file = xstrdup(name);
    if (text_equal(name, "ONLY_ENV"))
        return true;
    AUTO_FREE char *copy = xstrdup(name);
    return macros_set(config->macros, "CONFIG_ROOT", dirname(copy), (struct macro_origin){"<Detected>", 0},
                      err) &&
           read_file(config, name, err);
}

static bool read_user_file(struct config *config, struct error *err)
{
    /* As in HTCondor, root's own file has no say in the host's pool. */
    if (config->root_file && (getuid() == 0 || text_equal(config->root_file, "ONLY_ENV")))
        return true;
    AUTO_KNOB_VALUE struct knob_value setting = {0};
    const char *name = getenv(OVERRIDE_PREFIX "USER_CONFIG_FILE");
    if (!name && !read_knob(config, KNOB_USER_CONFIG_FILE, &setting, err))
        return false;
    name = name ? name : setting.text;
    AUTO_FREE char *relative = path_join(".condor", name);
    config->user_file = *name ? path_in_home(relative) : NULL;
    return !config->user_file || access(config->user_file, F_OK) < 0 ||
           (read_file(config, config->user_file, err) &&
            (config->root_file || read_local_sources(config, err)));
}

static bool read_environment(struct config *config, struct error *err)
{
    for (char **variable = environ; *variable; variable++) {
        const char *setting = text_after_nocase(*variable, OVERRIDE_PREFIX);
        if (!setting)
            continue;
        AUTO_FREE char *name = xstrdup(setting);
        char *value = name;
        (void)strsep(&value, "=");
        if (value && macro_name_is_valid(name) &&
            !macros_set(config->macros, name, text_trim(value), (struct macro_origin){"<Environment>", 0},
                        err))
            return false;
    }
    detector_forget(&config->detector);
    return true;
}

static bool use_automatic_templates(struct config *config, struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    config_names(config, "AUTO_USE_", &names);
    VEC_FOREACH (name, &names) {
        AUTO_KNOB_VALUE struct knob_value wanted = {0};
        if (!knob_value_read(config, *name, KNOB_TYPE_BOOL, &wanted, err))
            return false;
        const char *category = *name + strlen("AUTO_USE_"), *gap = strchr(category, '_');
        AUTO_FREE char *use =
            gap ? xasprintf("use %.*s : %s", (int)(gap - category), category, gap + 1) : NULL;
        if (wanted.real != 0 && use && !read_text(config, *name, use, err))
            return false;
    }
    return true;
}

static bool restore_fixed_facts(struct config *config, struct error *err)
{
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        if (!detected_is_fixed(macro->name))
            continue;
        AUTO_FREE char *origin = macro_origin_text(macro->origin);
        VEC_PUSH(&config->warnings, xasprintf("%s: %s is detected, and cannot be set", origin, macro->name));
        if (!macros_set(config->macros, macro->name, detector_lookup(&config->detector, macro->name),
                        (struct macro_origin){"<Detected>", 0}, err))
            return false;
    }
    return true;
}

static bool finish(struct config *config, struct error *err)
{
    return use_automatic_templates(config, err) && restore_fixed_facts(config, err);
}

struct config *config_load_with(const struct config_options *options, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_new(options->subsystem, options->local_name);
    AUTO_FREE char *usual = config_usual_file();
    const char *root = options->root_file ? options->root_file : find_root_file(usual);
    bool begun = root ? read_root_file(config, root, err) && read_local_sources(config, err)
                      : describe_personal_pool(config, err);
    bool is_local = text_equal(config->subsystem, LOCAL_SUBSYSTEM);
    return begun && read_user_file(config, err) && read_environment(config, err) &&
                   (!options->last_file || read_file(config, options->last_file, err)) &&
                   finish(config, err) && (!is_local || local_universe_configure(config->macros, err))
               ? TAKE(config)
               : NULL;
}

struct config *config_load(const char *subsystem, struct error *err)
{
    return config_load_with(&(struct config_options){.subsystem = subsystem}, err);
}

struct config *config_parse(const char *subsystem, const char *text, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_new(subsystem, NULL);
    return read_text(config, "<Text>", text, err) && finish(config, err) ? TAKE(config) : NULL;
}

/* For daemons that will not be able to read the files. A name that starts with "<" is not a file. */
static void export_settings(const struct config *config)
{
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        AUTO_FREE char *variable = xasprintf(OVERRIDE_PREFIX "%s", macro->name);
        if (*macro->origin.source != '<' || text_equal(macro->origin.source, "<Environment>"))
            (void)setenv(variable, macro->value, true);
    }
}

void config_export(const struct config *config)
{
    if (config->personal_directory) {
        (void)setenv(PERSONAL_VARIABLE, config->personal_directory, true);
    } else if (config->root_file) {
        bool is_path = !is_command(config->root_file) && !text_equal(config->root_file, "ONLY_ENV");
        AUTO_FREE char *directory = is_path ? getcwd(NULL, 0) : NULL;
        AUTO_FREE char *root = path_join(directory ? directory : "", config->root_file);
        (void)setenv("CONDOR_CONFIG", root, true);
    }
    bool changes_user = getuid() == 0;
    if (changes_user && config->personal_directory)
        export_settings(config);
    (void)setenv(OVERRIDE_PREFIX "USER_CONFIG_FILE",
                 config->user_file && !changes_user ? config->user_file : "", true);
}
