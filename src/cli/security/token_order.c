#include "cli/security/token_order.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "net/keyring.h"
#include "net/trust.h"

const struct option_row token_options[] = {
    {"authz", 1, OPTION_AUTHZ, "LEVEL", "limit it to this level, such as READ; may be repeated"},
    {"lifetime", 1, OPTION_LIFETIME, "SECONDS", "let it expire"},
    {"token", 2, OPTION_TOKEN, "NAME", "add it to this file in your directory of tokens"},
    {"file", 1, OPTION_FILE, "PATH", "add it to this file"},
    {"debug", 1, OPTION_IGNORED, "", NULL},
    {0},
};

static bool add_levels(struct token_order *order, const char *text, struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, text, LIST_SEPARATORS);
    VEC_FOREACH (name, &names) {
        enum permission level;
        if (!permission_parse(*name, &level, err))
            return false;
        order->levels |= 1U << level;
    }
    return names.count || error_set(err, ERROR_INVALID, "-authz requires a level, such as READ");
}

bool token_order_apply(struct token_order *order, const struct option_use *use, struct error *err)
{
    switch (use->id) {
    case OPTION_AUTHZ:
        return add_levels(order, use->arguments[0], err);
    case OPTION_LIFETIME:
        if (text_equal(use->arguments[0], "-1")) /* HTCondor's "for ever" */
            return true;
        if (!option_number(use, 1, &order->lifetime, err))
            return false;
        order->lifetime = MIN(order->lifetime, INT32_MAX);
        return true;
    case OPTION_TOKEN:
        order->name = use->arguments[0];
        return !strchr(order->name, '/') ||
               error_set(err, ERROR_INVALID, "-token takes a file's name; for a path, use -file");
    case OPTION_FILE:
        order->path = use->arguments[0];
        return true;
    default:
        return error_set(err, ERROR_INVALID, "unexpected '%s': -help lists the options", use->typed);
    }
}

bool token_order_deliver(const struct token_order *order, const struct config *config, const char *token,
                         struct error *err)
{
    if (!order->name && !order->path)
        return puts(token) >= 0 || error_from_errno(err, "cannot print the token");
    AUTO_FREE char *directory = keyring_user_directory(config);
    if (!order->path && !directory_make(directory, 0700, err))
        return false;
    AUTO_FREE char *path = order->path ? xstrdup(order->path) : path_join(directory, order->name);
    AUTO_FD int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    char last = '\n';
    if (fd >= 0)
        (void)!pread(fd, &last, 1, lseek(fd, 0, SEEK_END) - 1);
    return (fd >= 0 && dprintf(fd, "%s%s\n", last == '\n' ? "" : "\n", token) > 0) ||
           error_from_errno(err, "cannot write '%s'", path);
}
