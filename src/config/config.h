/* config.h: a host's configuration, as one daemon or command sees it. It does not change once loaded. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "classad/expr.h"
#include "config/knob.h"

struct config;
struct macros;

/* Reads CONDOR_CONFIG or the standard places, the local files and directories, then _CONDOR_ variables.
 * With no file anywhere it is the user's personal pool. "subsystem" is a prefix such as "SCHEDD" or "TOOL";
 * "COLLECTOR" also sees NEGOTIATOR.X.
 */
struct config *config_load(const char *subsystem, struct error *err);

struct config_options {
    const char *subsystem;
    const char *local_name; /* may be NULL */
    const char *root_file;  /* in place of CONDOR_CONFIG; may be NULL */
    const char *last_file;  /* overrides even the environment; may be NULL */
};

struct config *config_load_with(const struct config_options *options, struct error *err);
/* The defaults and this text, with no files or environment. */
struct config *config_parse(const char *subsystem, const char *text, struct error *err);
/* For another thread. */
struct config *config_copy(const struct config *config, struct error *err);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

/* Where this user's configuration goes if the host has none. The caller owns the result. */
char *config_usual_file(void);
/* Whether no configuration file was found, so that the defaults describe the pool of "kuntur up". */
bool config_is_personal(const struct config *config);
/* In a personal pool's directory: what HTCondor's clients need to find it. As CONDOR_CONFIG, it means nothing
 * to us. */
#define CLIENTS_CONFIG_NAME "clients.conf"
/* Sets variables in this process's environment so that the programs it starts load this same configuration,
 * whatever their user, HOME and working directory. Call it before starting any thread. */
void config_export(const struct config *config);

/* Checks that every knob's value expands and is of its type; an error names the file and line. Daemons call
 * this at start. Knobs that are set but that we do not support are described in "warnings". */
bool config_validate(const struct config *config, struct strings *warnings, struct error *err);

/* A knob's value, expanded, and borrowed from the configuration. One that is not of its type gives the
 * default. Numbers and booleans may be written as ClassAd expressions. These cache, so they are cheap to
 * repeat, and belong to one thread. */
const char *config_string(const struct config *config, enum knob_id knob); /* "" if unset */
int64_t config_int(const struct config *config, enum knob_id knob);
double config_real(const struct config *config, enum knob_id knob);
bool config_bool(const struct config *config, enum knob_id knob);
struct expr *config_expr(const struct config *config, enum knob_id knob); /* NULL if unset */

/* Any name, for families such as SLOT_TYPE_<n> and for the site's own macros. NULL if unset or empty. */
const char *config_lookup(const struct config *config, const char *name);
/* The same as a number or, with KNOB_TYPE_BOOL, as 0 or 1: "fallback" if unset, NAN if not of that type. */
double config_lookup_number(const struct config *config, const char *name, enum knob_type type,
                            double fallback);
/* Appends every name that is set and starts with the prefix, case aside. */
void config_names(const struct config *config, const char *prefix, struct strings *names);
/* "FILE, line N", or what else set the name, for error messages. The caller owns the result. */
char *config_origin(const struct config *config, const char *name);
/* Puts that, and the name, before an error that is already set. Yields false, as error_prefix does. */
#define config_blame(config, name, err) (config_fill_blame(config, name, err), error_result())
void config_fill_blame(const struct config *config, const char *name, struct error *err);

/* For tools that show the configuration itself. */
struct macros *config_macros(const struct config *config);
/* The files and commands that were read, in order. */
const struct strings *config_sources(const struct config *config);
/* What "warning :" statements and the like said while it was read. config_validate passes these on. */
const struct strings *config_warnings(const struct config *config);
