/* The table of detected macros. */
#include "config/detect.h"

#include <glob.h>
#include <libgen.h>
#include <netdb.h>
#include <pwd.h>
#include <stddef.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "config/macro.h"

enum {
    SMALL_FILE_BYTES = 64 * 1024
};

/* The caller owns the result. It is "" within another setting's detection, so that a setting can build on
 * what it replaces, as in "NETWORK_HOSTNAME = $(HOSTNAME)-ib". */
static char *setting(struct detector *detector, const char *name)
{
    AUTO_BUFFER struct buffer value = {0};
    if (!detector->busy) {
        struct error err;
        detector->busy = true;
        if (!macros_expand_name(detector->macros, name, &value, NULL, &err))
            buffer_truncate(&value, 0);
        detector->busy = false;
    }
    return buffer_take(&value);
}

static bool setting_is(struct detector *detector, const char *name, bool wanted)
{
    AUTO_FREE char *text = setting(detector, name);
    bool value = false;
    return text_to_bool(text_trim(text), &value) && value == wanted;
}

static void add_uname(struct detector *detector, int offset, struct buffer *out)
{
    (void)detector;
    struct utsname system = {0};
    (void)uname(&system);
    buffer_add_text(out, (const char *)&system + offset);
}

static void add_domain(struct detector *detector, struct buffer *name)
{
    struct addrinfo hints = {.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM}, *found = NULL;
    if (!setting_is(detector, "NO_DNS", true) && getaddrinfo(name->data, NULL, &hints, &found) == 0) {
        if (found->ai_canonname && strchr(found->ai_canonname, '.')) {
            buffer_truncate(name, 0);
            buffer_add_text(name, found->ai_canonname);
        }
        freeaddrinfo(found);
    }
    AUTO_FREE char *domain = setting(detector, "DEFAULT_DOMAIN_NAME");
    if (*domain && !strchr(name->data, '.'))
        buffer_printf(name, ".%s", domain + (*domain == '.'));
}

static void add_host_name(struct detector *detector, int full, struct buffer *out)
{
    AUTO_FREE char *chosen = setting(detector, "NETWORK_HOSTNAME");
    buffer_add_text(out, chosen);
    if (!*chosen)
        add_uname(detector, offsetof(struct utsname, nodename), out);
    if (!full)
        buffer_truncate(out, strcspn(out->data, "."));
    else if (!*chosen && !strchr(out->data, '.'))
        add_domain(detector, out);
}

static void add_address(struct detector *detector, int family, struct buffer *out)
{
    AUTO_FREE char *patterns = setting(detector, "NETWORK_INTERFACE");
    detect_address(family, patterns, out);
}

static void add_truth(bool truth, struct buffer *out)
{
    buffer_add_text(out, truth ? "true" : "false");
}

static void add_is_ipv6(struct detector *detector, int unused, struct buffer *out)
{
    (void)unused;
    add_truth(strchr(detector_lookup(detector, "IP_ADDRESS"), ':'), out);
}

enum process_fact {
    PROCESS_ID,
    PROCESS_PARENT,
    PROCESS_UID,
    PROCESS_GID,
    PROCESS_IS_ADMIN,
    PROCESS_SUBSYSTEM,
    PROCESS_LOCAL_NAME,
};

static void add_process_fact(struct detector *detector, int fact, struct buffer *out)
{
    if (fact == PROCESS_IS_ADMIN)
        add_truth(getuid() == 0, out);
    else if (fact == PROCESS_SUBSYSTEM || fact == PROCESS_LOCAL_NAME)
        buffer_add_text(out, fact == PROCESS_LOCAL_NAME && detector->local_name ? detector->local_name
                                                                                : detector->subsystem);
    else if (fact == PROCESS_ID || fact == PROCESS_PARENT)
        buffer_add_int(out, fact == PROCESS_ID ? getpid() : getppid());
    else
        buffer_add_int(out, fact == PROCESS_UID ? getuid() : getgid());
}

/* The name of our own account, or the home of the service's. */
static void add_account(struct detector *detector, int service_home, struct buffer *out)
{
    (void)detector;
    char storage[16384];
    struct passwd entry, *found = NULL;
    if (service_home)
        (void)getpwnam_r("condor", &entry, storage, sizeof storage, &found);
    else
        (void)getpwuid_r(getuid(), &entry, storage, sizeof storage, &found);
    if (found)
        buffer_add_text(out, service_home ? found->pw_dir : found->pw_name);
}

static void add_program_directory(struct detector *detector, int parent, struct buffer *out)
{
    (void)detector;
    AUTO_FREE char *program = path_beside_program("kuntur");
    char *directory = dirname(program);
    buffer_add_text(out, parent ? dirname(directory) : directory);
}

/* Each core has one first thread. */
static long count_cores(void)
{
    glob_t files = {0};
    long cores = 0;
    (void)glob("/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list", GLOB_NOSORT, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        AUTO_BUFFER struct buffer siblings = {0};
        struct error err;
        const char *number = text_after(files.gl_pathv[i], "/sys/devices/system/cpu/cpu");
        cores += file_read(files.gl_pathv[i], SMALL_FILE_BYTES, &siblings, &err) &&
                 strtol(buffer_text(&siblings), NULL, 10) == strtol(number, NULL, 10);
    }
    globfree(&files);
    return cores;
}

enum cpu_count {
    CPUS_THREADS,
    CPUS_CORES,
    CPUS_COUNTED, /* one or the other, as configured */
    CPUS_ALLOWED, /* the same, or fewer if a batch system that started us says so */
};

static void add_cpus(struct detector *detector, int kind, struct buffer *out)
{
    bool cores =
        kind == CPUS_CORES || (kind != CPUS_THREADS && setting_is(detector, "COUNT_HYPERTHREAD_CPUS", false));
    int64_t count = cores ? count_cores() : 0;
    if (!count)
        count = sysconf(_SC_NPROCESSORS_ONLN);
    static const char *const limits[] = {"OMP_THREAD_LIMIT", "SLURM_CPUS_ON_NODE"};
    for (size_t i = 0; kind == CPUS_ALLOWED && i < COUNT_OF(limits); i++) {
        const char *text = getenv(limits[i]);
        int64_t limit = 0;
        if (text && text_to_int(text, &limit) && limit > 0)
            count = MIN(count, limit);
    }
    buffer_add_int(out, count);
}

static void add_memory(struct detector *detector, int unit, struct buffer *out)
{
    (void)detector;
    buffer_add_int(out, (long long)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / unit);
}

static void add_architecture(struct detector *detector, int unused, struct buffer *out)
{
    (void)unused;
    const char *machine = detector_lookup(detector, "UNAME_ARCH");
    buffer_add_text(out, text_equal(machine, "x86_64") ? "X86_64"
                         : text_equal(machine, "i686") ? "INTEL"
                                                       : machine);
}

static void add_system(struct detector *detector, int fact, struct buffer *out)
{
    (void)detector;
    AUTO_BUFFER struct buffer release = {0};
    struct error err;
    (void)file_read("/etc/os-release", SMALL_FILE_BYTES, &release, &err);
    detect_system(buffer_text(&release), (enum system_fact)fact, out);
}

static const struct fact {
    const char *name;
    void (*add)(struct detector *detector, int which, struct buffer *out);
    int which;
    bool fixed;
} facts[] = {
    {"HOSTNAME", add_host_name, false, true},
    {"FULL_HOSTNAME", add_host_name, true, true},
    {"IP_ADDRESS", add_address, AF_UNSPEC, true},
    {"IPV4_ADDRESS", add_address, AF_INET, true},
    {"IPV6_ADDRESS", add_address, AF_INET6, true},
    {"IP_ADDRESS_IS_IPV6", add_is_ipv6, 0, true},
    {"SUBSYSTEM", add_process_fact, PROCESS_SUBSYSTEM, true},
    {"LOCALNAME", add_process_fact, PROCESS_LOCAL_NAME, true},
    {"PID", add_process_fact, PROCESS_ID, true},
    {"PPID", add_process_fact, PROCESS_PARENT, true},
    {"REAL_UID", add_process_fact, PROCESS_UID, true},
    {"REAL_GID", add_process_fact, PROCESS_GID, true},
    {"CondorIsAdmin", add_process_fact, PROCESS_IS_ADMIN, false},
    {"USERNAME", add_account, false, true},
    {"TILDE", add_account, true, true},
    {"BIN", add_program_directory, false, false},
    {"RELEASE_DIR", add_program_directory, true, false},
    {"DETECTED_CORES", add_cpus, CPUS_THREADS, false},
    {"DETECTED_PHYSICAL_CPUS", add_cpus, CPUS_CORES, false},
    {"DETECTED_CPUS", add_cpus, CPUS_COUNTED, true},
    {"DETECTED_CPUS_LIMIT", add_cpus, CPUS_ALLOWED, false},
    {"DETECTED_MEMORY", add_memory, 1024 * 1024, false},
    {"ARCH", add_architecture, 0, false},
    {"OPSYSLONGNAME", add_system, SYSTEM_LONG_NAME, false},
    {"OPSYSNAME", add_system, SYSTEM_NAME, false},
    {"OPSYSMAJORVER", add_system, SYSTEM_MAJOR_VERSION, false},
    {"OPSYSVER", add_system, SYSTEM_VERSION, false},
    {"UNAME_ARCH", add_uname, offsetof(struct utsname, machine), false},
    {"UNAME_OPSYS", add_uname, offsetof(struct utsname, sysname), false},
    {"UTSNAME_MACHINE", add_uname, offsetof(struct utsname, machine), false},
    {"UTSNAME_NODENAME", add_uname, offsetof(struct utsname, nodename), false},
    {"UTSNAME_RELEASE", add_uname, offsetof(struct utsname, release), false},
    {"UTSNAME_SYSNAME", add_uname, offsetof(struct utsname, sysname), false},
    {"UTSNAME_VERSION", add_uname, offsetof(struct utsname, version), false},
};

static const struct fact *find_fact(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (text_equal_nocase(facts[i].name, name))
            return &facts[i];
    return NULL;
}

const char *detector_lookup(struct detector *detector, const char *name)
{
    const struct fact *fact = find_fact(name);
    if (!fact)
        return NULL;
    char *value = detector->busy ? NULL : strmap_get(&detector->known, fact->name);
    if (value)
        return value;
    AUTO_BUFFER struct buffer found = {0};
    fact->add(detector, fact->which, &found);
    value = buffer_take(&found);
    VEC_PUSH(&detector->values, value);
    if (!detector->busy)
        strmap_put(&detector->known, fact->name, value);
    return value;
}

void detector_forget(struct detector *detector)
{
    strmap_release(&detector->known);
}

void detector_release(struct detector *detector)
{
    detector_forget(detector);
    strings_release(&detector->values);
}

bool detected_is_fixed(const char *name)
{
    const struct fact *fact = find_fact(name);
    return fact && fact->fixed;
}

void detected_names(struct strings *names)
{
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        strings_add(names, facts[i].name);
}
