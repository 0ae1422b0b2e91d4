/* The X.509 proxy, which travels as one more input file. */
#include <unistd.h>

#include "submit/rules/rules.h"

static char *usual_proxy(const struct draft *draft)
{
    for (char *const *entry = draft->options->environment; entry && *entry; entry++) {
        const char *path = text_after(*entry, "X509_USER_PROXY=");
        if (path && *path)
            return xstrdup(path);
    }
    return xasprintf("/tmp/x509up_u%u", geteuid());
}

void add_proxy(struct draft *draft, struct strings *inputs)
{
    const char *given = draft_text(draft, CMD_x509userproxy);
    if (!given && !draft_bool(draft, CMD_use_x509userproxy, false))
        return;
    AUTO_FREE char *name = given ? draft_unquoted(given) : usual_proxy(draft);
    AUTO_FREE char *path = xstrdup(given ? draft_path(draft, name) : draft_submit_path(draft, name));
    const struct file_facts *facts = files_examine(&draft->files, path);
    if (facts->problem || facts->is_directory)
        draft_fail(
            draft, given ? CMD_x509userproxy : CMD_use_x509userproxy,
            "cannot read the proxy '%s': %s; make one with voms-proxy-init, or name it in x509userproxy",
            path, facts->problem ? strerror(facts->problem) : "it is a directory");
    draft_set_string(draft, ATTR("x509userproxy"), path);
    if (transfer_mode_of(draft) != TRANSFER_NO && !strings_contain(inputs, name) &&
        !strings_contain(inputs, path))
        strings_add(inputs, path);
}
