/* loaded.h: the inside of a configuration, which its loading, its values and its validation share. */
#pragma once

#include "config/config.h"
#include "config/detect.h"

/* A value as its type reads it. */
struct knob_value {
    bool known;
    char *text;
    int64_t integer; /* also a boolean */
    double real;
    struct expr *expr;
};

/* What reading a const configuration may change. */
struct config_cache {
    struct knob_value knobs[KNOB_COUNT];
    struct strmap lookups;
};

struct config {
    struct macros *macros;
    struct detector detector;
    struct config_cache *cache;
    char *subsystem, *local_name;
    struct strings sources, warnings;
    char *root_file;          /* NULL if there is none */
    char *personal_directory; /* NULL unless it is the personal pool */
    char *user_file;          /* the user's own, whether or not it exists; NULL if it does not apply */
};

/* With nothing but the defaults. */
struct config *config_new(const char *subsystem, const char *local_name);
/* For another process's settings, which must not see this one's environment. */
struct config *config_new_sealed(const char *subsystem);

/* Expands and converts the present value of a name. An error names where it was set. */
bool knob_value_read(const struct config *config, const char *name, enum knob_type type,
                     struct knob_value *value, struct error *err);
void knob_value_release(struct knob_value *value);
#define AUTO_KNOB_VALUE __attribute__((cleanup(knob_value_release)))
