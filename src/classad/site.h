/* site.h: what userMap() and userHome() learn from the configuration. Without it, they find nothing. */
#pragma once

#include "classad/eval.h"

struct classad_site;

/* The value of a knob, or NULL. */
typedef const char *classad_site_lookup(void *context, const char *knob);

/* Reads CLASSAD_ENABLE_USER_HOME, CLASSAD_USER_MAP_NAMES, and for each name CLASSAD_USER_MAPFILE_name or
 * CLASSAD_USER_MAPDATA_name. It reads files, so it may block. */
struct classad_site *classad_site_load(classad_site_lookup *lookup, void *context, struct error *err);
void classad_site_free(struct classad_site *site);
DEFINE_CLEANUP(struct classad_site *, classad_site_free)

/* Takes the site, which may be NULL, for every evaluation in the process from now on. */
void classad_site_install(struct classad_site *site);
