/* detect.h: the macros that describe the host and the process. Each is found out only when it is asked for.
 */
#pragma once

#include "base/map.h"
#include "config/macro.h"

struct detector {
    struct macros *macros; /* for the settings that steer detection, such as NETWORK_HOSTNAME */
    const char *subsystem, *local_name;
    struct strmap known;
    struct strings values; /* all that were ever returned */
    bool busy;
};

/* NULL if the name is not a detected one. The value lasts as long as the detector. */
const char *detector_lookup(struct detector *detector, const char *name);
/* Call it when the settings have changed. */
void detector_forget(struct detector *detector);
void detector_release(struct detector *detector);

/* Whether the name is a fact that no setting can change. */
bool detected_is_fixed(const char *name);
void detected_names(struct strings *names);

/* Appends the host's most public address of a family, or of either if it is AF_UNSPEC, among the interfaces
 * whose name or address matches one of the patterns. */
void detect_address(int family, const char *patterns, struct buffer *out);

enum system_fact {
    SYSTEM_LONG_NAME,     /* Debian GNU/Linux 12 (bookworm) */
    SYSTEM_NAME,          /* Debian */
    SYSTEM_MAJOR_VERSION, /* 12 */
    SYSTEM_VERSION,       /* 1200 */
};

/* "os_release" is the text of /etc/os-release. */
void detect_system(const char *os_release, enum system_fact fact, struct buffer *out);
