/* show.h: the views of condor_config_val, on standard output and in the layout that scripts know. */
#pragma once

#include "config/config.h"
#include "config/macro.h"

enum setting_form {
    SETTING_EXPANDED,
    SETTING_RAW,
    SETTING_EVALUATED,
};

struct setting_view {
    const struct config *config;
    enum setting_form form;
    const char *daemon; /* "schedd on NAME ADDRESS" if the configuration is a snapshot, and otherwise NULL */
    bool verbose;
    bool defaults; /* in place of what is set */
};

/* If the name is unset or empty, says so on standard error and clears *defined. */
bool settings_show_one(const struct setting_view *view, const char *name, bool *defined, struct error *err);

/* "patterns" are regular expressions for the names; with none, all are shown. */
bool settings_dump(const struct setting_view *view, const struct strings *patterns, struct error *err);
bool settings_show_summary(const struct setting_view *view, bool with_detected,
                           const struct strings *patterns, struct error *err);

/* Settings that repeat their default are commented out or, with "only_changes", left out. */
bool settings_write(const struct setting_view *view, bool only_changes, const char *path, struct error *err);

void settings_show_files(const struct config *config);

/* "which" is CATEGORY:name for a template's text, CATEGORY for its templates, or NULL for the categories. */
bool settings_show_template(const char *which, struct error *err);
