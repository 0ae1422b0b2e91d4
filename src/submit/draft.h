/* draft.h: the job being built, as rules see it. Private to this folder.
 *
 * A rule reads commands through draft_text, which notes whether the text can differ from job to job. A rule
 * that read no such text runs once for each queue statement, so it must depend on nothing else that changes.
 * The first failure is kept and the rule may run on: each call then does nothing harmful.
 */
#pragma once

#include "submit/command.h"
#include "submit/files.h"
#include "submit/submit.h"

/* A command, a custom attribute or a custom request, with its expansion. */
struct setting {
    struct macro *names[SUBMIT_MOST_NAMES]; /* those that are set, in order of precedence */
    const struct macro *chosen;             /* the one that gave the text; NULL if none did */
    struct buffer storage;
    const char *text;
    uint64_t job;  /* the serial of the job for which it was expanded */
    bool is_named; /* one of the names is set */
    bool varies;
    unsigned warnings;
};

struct draft {
    const struct submit_options *options;
    const struct config *config;
    struct macros *macros;
    struct strings *warnings;
    char *owner;
    struct files files;

    struct setting commands[SUBMIT_COMMAND_COUNT];
    struct attr_set forced;   /* set by +Attr, which no rule may override */
    struct attr_set requests; /* RequestNAME, for every resource but cores, memory and disk */
    bool missing_reported[SUBMIT_COMMAND_COUNT + SUBMIT_FEATURE_COUNT];

    struct macro_origin statement; /* the queue statement */
    uint64_t job, statement_job;   /* serials: the present job, and its statement's first */
    struct classad *ad;            /* its parents hold what other rules have set */
    bool varies;
    bool failed;
    struct error error;

    struct strmap expressions; /* parsed, by their text */
    size_t expression_bytes;
    struct buffer directory, path, scratch; /* the first two are draft_directory's and draft_path's */
};

void draft_release(struct draft *draft);

/* The trimmed expansion, good until the next job; NULL if it is unset or empty. */
const char *draft_setting_text(struct draft *draft, struct setting *setting);

static inline struct setting *draft_setting(struct draft *draft, enum submit_command_id command)
{
    return &draft->commands[command];
}

static inline const char *draft_text(struct draft *draft, enum submit_command_id command)
{
    struct setting *setting = draft_setting(draft, command);
    return setting->is_named ? draft_setting_text(draft, setting) : NULL;
}

/* The knob's value if the command has none; NULL if neither has. */
const char *draft_text_or(struct draft *draft, enum submit_command_id command, enum knob_id knob);
bool draft_bool(struct draft *draft, enum submit_command_id command, bool fallback);
int64_t draft_int(struct draft *draft, enum submit_command_id command, int64_t fallback);
/* The place of the text among "choices", which end with NULL, case aside. Anything else fails, and gives 0.
 */
size_t draft_choose(struct draft *draft, enum submit_command_id command, const char *text,
                    const char *const *choices);
/* The text without double quotes around it. The caller owns the result. */
char *draft_unquoted(const char *text) NEVER_NULL;

/* Each message begins with the setting's place and line, or with the queue statement's place if it is unset.
 */
void draft_fail_at(struct draft *draft, const struct setting *setting, const char *format, ...)
    PRINTF_LIKE(3);
void draft_warn_at(struct draft *draft, struct setting *setting, const char *format, ...) PRINTF_LIKE(3);
#define draft_fail(draft, command, ...) draft_fail_at(draft, draft_setting(draft, command), __VA_ARGS__)
#define draft_warn(draft, command, ...) draft_warn_at(draft, draft_setting(draft, command), __VA_ARGS__)

/* Both refuse or warn of what is missing, as the tables say. */
void draft_use_command(struct draft *draft, enum submit_command_id command);
void draft_use_feature(struct draft *draft, enum submit_command_id command, enum submit_feature_id feature);

/* Borrowed until the next call; NULL after a failure, for which "setting" is blamed. */
struct expr *draft_parse(struct draft *draft, const struct setting *setting, const char *text);

void draft_set_bool(struct draft *draft, attr_id attr, bool value);
void draft_set_int(struct draft *draft, attr_id attr, int64_t value);
void draft_set_string(struct draft *draft, attr_id attr, const char *value);
void draft_set_expr(struct draft *draft, attr_id attr, const struct setting *setting, const char *text);

/* The job's initial directory, and the absolute path of a name in it. Each is good until its next call. */
const char *draft_directory(struct draft *draft);
const char *draft_path(struct draft *draft, const char *name);
/* The same for a name relative to where the job was submitted. It shares draft_path's storage. */
const char *draft_submit_path(struct draft *draft, const char *name);
