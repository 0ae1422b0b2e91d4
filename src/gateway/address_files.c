#include "gateway/address_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/version.h"
#include "classad/eval.h"
#include "gateway/pool/contact.h"
#include "net/role.h"
#include "service/setup.h"

static const struct address_file {
    enum knob_id path;
    enum role role;
    const char *ad_type;
} files[] = {
    {KNOB_MASTER_ADDRESS_FILE, ROLE_MASTER, "DaemonMaster"},
    {KNOB_COLLECTOR_ADDRESS_FILE, ROLE_MANAGER, "Collector"},
    {KNOB_NEGOTIATOR_ADDRESS_FILE, ROLE_MANAGER, "Negotiator"},
    {KNOB_SCHEDD_ADDRESS_FILE, ROLE_ACCESS, "Scheduler"},
    {KNOB_STARTD_ADDRESS_FILE, ROLE_EXECUTE, "Machine"},
};

/* Not file_replace: the file need not outlive a power cut, and its syncs would slow every start. */
static void publish(const char *path, const struct buffer *text)
{
    AUTO_FREE char *draft = xasprintf("%s.new", path);
    AUTO_FD int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0 || !fd_write_all(fd, text->data, text->size) || rename(draft, path) < 0) {
        log_warning("cannot write '%s', which HTCondor's clients need: %m", path);
        (void)unlink(draft);
    }
}

static void write_address(const struct service *service, const struct address_file *file, const char *path)
{
    AUTO_FREE char *name = service_name_in_pool(service->config, file->role);
    AUTO_FREE char *ad_name = xasprintf("%s%s", file->role == ROLE_EXECUTE ? "slot1@" : "", name);
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("MyType"), file->ad_type);
    classad_set_string(ad, ATTR("Name"), ad_name);
    classad_set_string(ad, ATTR("MyAddress"), net_address(service->net));
    contact_rewrite(ad, net_address(service->net));
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s\n" CONDOR_VERSION_STRING "\n" CONDOR_PLATFORM_STRING "\n",
                  classad_get_string(ad, ATTR("MyAddress"), ""));
    publish(path, &text);
}

/* With the port 0 a client reads the manager's address file, so this one holds from start to start. */
static void describe_personal_pool(const struct config *config)
{
    static const char *const names[] = {
        "LOCAL_DIR",         "LOG",         "SPOOL",        "UID_DOMAIN",
        "FILESYSTEM_DOMAIN", "CONDOR_HOST", "TRUST_DOMAIN", "NETWORK_INTERFACE"};
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, "# For HTCondor's clients, as CONDOR_CONFIG. Written at each start of the pool.\n"
                           "COLLECTOR_HOST = 127.0.0.1:0\n");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buffer_printf(&text, "%s = %s\n", names[i], config_lookup(config, names[i]) ?: "");
    AUTO_FREE char *path = path_join(config_string(config, KNOB_LOCAL_DIR), CLIENTS_CONFIG_NAME);
    publish(path, &text);
}

void address_files_write(const struct service *service, struct strings *written)
{
    const struct config *config = service->config;
    AUTO_STRINGS struct strings earlier = *written;
    *written = (struct strings){0};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = config_string(config, files[i].path);
        if (*path && (files[i].role == ROLE_MASTER || role_is_listed(config, files[i].role))) {
            write_address(service, &files[i], path);
            strings_add(written, path);
        }
    }
    VEC_FOREACH (path, &earlier)
        if (!strings_contain(written, *path))
            (void)unlink(*path);
    if (config_is_personal(config))
        describe_personal_pool(config);
}

void address_files_remove(struct strings *written)
{
    VEC_FOREACH (path, written)
        (void)unlink(*path);
    strings_release(written);
}
