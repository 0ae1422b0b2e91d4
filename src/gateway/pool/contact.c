#include "gateway/pool/contact.h"

#include <ctype.h>

#include "base/text.h"
#include "classad/eval.h"
#include "client/pool_ads.h"

static const struct kind {
    const char *ad_type, *prefix;
    enum role role;
} kinds[] = {
    {"Machine", "startd_", ROLE_EXECUTE},      {"DaemonMaster", "master_", ROLE_MASTER},
    {"Scheduler", "schedd_", ROLE_ACCESS},     {"Submitter", "schedd_", ROLE_ACCESS},
    {"Collector", "collector_", ROLE_MANAGER}, {"Negotiator", "negotiator_", ROLE_MANAGER},
};

static const struct kind *kind_of(const struct classad *ad)
{
    const char *type = classad_get_string(ad, ATTR("MyType"), "");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i].ad_type, type))
            return &kinds[i];
    return NULL;
}

const char *contact_daemon_of(const struct classad *ad)
{
    const struct kind *kind = kind_of(ad);
    const char *name = classad_get_string(ad, ATTR("Name"), "");
    if (kind && kind->role == ROLE_ACCESS)
        return classad_get_string(ad, ATTR("ScheddName"), name);
    return kind && kind->role == ROLE_EXECUTE ? machine_in_name(name) : name;
}

/* A "sock" has only letters, digits and ".-_", so any other byte, and '_', becomes '_' and two hex digits. */
static void add_escaped(struct buffer *out, const char *name)
{
    for (const char *at = name; *at; at++) {
        if (isalnum((unsigned char)*at) || *at == '.' || *at == '-')
            buffer_add_char(out, *at);
        else
            buffer_printf(out, "_%02x", (unsigned char)*at);
    }
}

static char *unescape(const char *text)
{
    AUTO_BUFFER struct buffer name = {0};
    for (const char *at = text; *at; at++) {
        if (*at == '_' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            buffer_add_char(&name, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buffer_add_char(&name, *at);
        }
    }
    return buffer_take(&name);
}

void contact_rewrite(struct classad *ad, const char *own)
{
    const struct kind *kind = kind_of(ad);
    if (!kind || classad_has(ad, ATTR("PostedBy")))
        return;
    bool is_relayed = kind->role == ROLE_EXECUTE || kind->role == ROLE_MASTER;
    const attr_id attrs[] = {ATTR("MyAddress"), ATTR("StartdIpAddr"), ATTR("ScheddIpAddr")};
    for (size_t i = 0; i < COUNT_OF(attrs); i++) {
        const char *stated = classad_get_string(ad, attrs[i], NULL);
        if (!stated)
            continue;
        const char *base = is_relayed ? own : stated;
        AUTO_BUFFER struct buffer address = {0};
        buffer_printf(&address, "%.*s?noUDP&sock=%s", (int)strcspn(base, "?>"), base, kind->prefix);
        add_escaped(&address, contact_daemon_of(ad));
        buffer_add_char(&address, '>');
        classad_set_string(ad, attrs[i], buffer_text(&address));
    }
}

char *contact_read(const char *sock, enum role *role)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = text_after(sock, kinds[i].prefix);
        if (name && *name) {
            *role = kinds[i].role;
            return unescape(name);
        }
    }
    return NULL;
}
