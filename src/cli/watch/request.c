#include "cli/watch/request.h"

#include <stddef.h>
#include <unistd.h>

#include "cli/options/option_table.h"
#include "cli/options/selection.h"

enum {
    OPTION_USERS = OPTION_FIRST_OWN,
    OPTION_CLUSTERS,
    OPTION_BATCHES,
    OPTION_FILES,
    OPTION_FIRST_CLUSTER,
    OPTION_POOL,
    OPTION_NAME,
    OPTION_EXIT,
    OPTION_INTERVAL,
    OPTION_GROUPING,
    OPTION_SUMMARY_TYPE,
    OPTION_DECAY,
    OPTION_SWITCH, /* plus the place of a bool in the request */
};

enum {
    WEEK = 7 * 24 * 3600
};

#define SWITCH(name, letters, field, help)                                                         \
    {name, letters, OPTION_SWITCH + offsetof(struct watch_request, field), "", help},              \
    {                                                                                              \
        "no-" name, (letters) + 3, OPTION_SWITCH + offsetof(struct watch_request, field), "", NULL \
    }

static const struct option_row options[] = {
    {"users", 2, OPTION_USERS, "USER...", "Track these users' jobs, not your own"},
    {"clusters", 2, OPTION_CLUSTERS, "CLUSTER...", "Track these clusters"},
    {"batches", 1, OPTION_BATCHES, "NAME...", "Track these batches"},
    {"files", 1, OPTION_FILES, "LOG...", "Track the jobs in these event logs"},
    {"larger-than", 1, OPTION_FIRST_CLUSTER, "CLUSTER", "Leave out clusters before this one"},
    {"collector", 4, OPTION_POOL, "HOST", "Find the jobs in the pool that this host manages"},
    {"schedd", 2, OPTION_NAME, "NAME", "Find the jobs at this access point"},
    {"exit", 1, OPTION_EXIT, "CONDITION",
     "Exit when it holds: {all|any|none},{active|done|idle|held}[,STATUS]"},
    {"interval", 1, OPTION_INTERVAL, "SECONDS", "Draw this often"},
    {"groupby", 1, OPTION_GROUPING, "batch|log|cluster", "What a row stands for"},
    {"summary-type", 8, OPTION_SUMMARY_TYPE, "totals|percentages", "What the summary shows"},
    {"exited-row-decay", 5, OPTION_DECAY, "TIME[smhdwMy]",
     "How long -no-display-exited keeps a finished row"},
    SWITCH("table", 1, style.table, "Show the table; -no-table hides it, and likewise for the rest"),
    SWITCH("progress", 1, style.progress, "Show a bar for all jobs"),
    SWITCH("row-progress", 2, style.row_progress, "Show a bar on each row"),
    SWITCH("summary", 2, style.summary, "Show the summary"),
    SWITCH("updated-at", 2, shows_time, "Show the time"),
    SWITCH("abbreviate", 1, style.abbreviates, "Shorten the names of logs"),
    SWITCH("color", 4, style.color, "Use colours"),
    SWITCH("refresh", 2, redraws, "Draw over the last picture"),
    SWITCH("display-exited", 2, style.shows_exited, "Keep rows whose jobs have all left"),
    SWITCH("decay-start-at-read", 3, tracker.times_by_reading, "Count a row's decay from now"),
    SWITCH("exit-on-key-press", 5, reads_keys, "Exit at any key"),
    {0},
};

/* "choices" ends with NULL. */
static bool choose(const struct option_use *use, const char *word, const char *const *choices, size_t *index,
                   struct error *err)
{
    AUTO_BUFFER struct buffer all = {0};
    for (*index = 0; choices[*index]; (*index)++) {
        if (text_equal_nocase(word, choices[*index]))
            return true;
        buffer_printf(&all, "%s%s", all.size ? ", " : "", choices[*index]);
    }
    return error_set(err, ERROR_INVALID, "%s: '%.100s' is not one of %s", use->typed, word,
                     buffer_text(&all));
}

static bool add_exit(struct watch_request *request, const struct option_use *use, struct error *err)
{
    static const char *const quantifiers[] = {"all", "any", "none", NULL};
    static const char *const names[] = {"active", "done", "idle", "held", NULL};
    static const unsigned states[] = {~(1U << WATCHED_DONE | 1U << WATCHED_REMOVED), 1U << WATCHED_DONE,
                                      1U << WATCHED_IDLE, 1U << WATCHED_HELD};
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, use->arguments[0], ",");
    int64_t status = 0;
    if (words.count < 2 || words.count > 3 ||
        (words.count == 3 && (!text_to_int(words.items[2], &status) || status < 0 || status > 255)))
        return error_set(err, ERROR_INVALID, "%s takes a condition such as all,done or any,held,1",
                         use->typed);
    size_t quantifier = 0, state = 0;
    if (!choose(use, words.items[0], quantifiers, &quantifier, err) ||
        !choose(use, words.items[1], names, &state, err))
        return false;
    VEC_PUSH(&request->exits, (struct exit_condition){(enum quantifier)quantifier,
                                                      states[state],
                                                      (int)status,
                                                      {quantifiers[quantifier], names[state]}});
    return true;
}

static bool read_seconds(const struct option_use *use, double usual_unit, double *seconds, struct error *err)
{
    static const char letters[] = "smhdwMy";
    static const double units[] = {1, 60, 3600, 86400, WEEK, 30 * 86400, 365 * 86400};
    char *end = NULL;
    *seconds = strtod(use->arguments[0], &end);
    const char *letter = *end ? strchr(letters, *end) : NULL;
    *seconds *= letter ? units[letter - letters] : usual_unit;
    return (end != use->arguments[0] && !end[letter != NULL] && *seconds >= 0 && *seconds < 1e12) ||
           error_set(err, ERROR_INVALID, "%s takes a time such as 30s, not '%.100s'", use->typed,
                     use->arguments[0]);
}

static bool add_tracked(struct watch_request *request, int id, const char *word, struct error *err)
{
    struct job_id job;
    if (id == OPTION_FILES) {
        strings_add(&request->files, word);
        return true;
    }
    buffer_add_text(&request->constraint, request->constraint.size ? " || " : "");
    request->tracker.only_named |= id != OPTION_USERS;
    if (id == OPTION_CLUSTERS) {
        if (!job_id_parse(word, &job) || job.proc >= 0)
            return error_set(err, ERROR_INVALID, "'%.100s' is not the number of a cluster", word);
        buffer_printf(&request->constraint, "ClusterId == %d", job.cluster);
        tracker_cluster(&request->tracker, job.cluster)->is_named = true;
        return true;
    }
    buffer_add_text(&request->constraint, id == OPTION_USERS ? "Owner == " : "JobBatchName == ");
    string_literal_print(word, &request->constraint);
    return true;
}

static bool apply_display(struct watch_request *request, const struct option_use *use, struct error *err)
{
    static const char *const groupings[] = {"batch", "log", "cluster", NULL};
    static const char *const summaries[] = {"totals", "percentages", NULL};
    size_t choice = 0;
    double seconds = 0;
    bool ok = true;
    if (use->id == OPTION_GROUPING && (ok = choose(use, use->arguments[0], groupings, &choice, err)))
        request->style.grouping = (enum grouping)choice;
    if (use->id == OPTION_SUMMARY_TYPE && (ok = choose(use, use->arguments[0], summaries, &choice, err)))
        request->style.percentages = choice;
    if (use->id == OPTION_INTERVAL && (ok = read_seconds(use, 1, &seconds, err)))
        request->interval_ms = (int)MIN(MAX(1000 * seconds, 10), INT32_MAX);
    if (use->id == OPTION_DECAY && (ok = read_seconds(use, WEEK, &seconds, err)))
        request->style.exited_seconds = (int64_t)seconds;
    if (use->id >= OPTION_SWITCH)
        *(bool *)((char *)request + (use->id - OPTION_SWITCH)) = !strstr(use->typed, "-no-");
    return ok;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct watch_request *request = context;
    switch (use->id) {
    case OPTION_OPERAND:
        return error_set(err, ERROR_INVALID, "unexpected '%.100s': put -clusters, -users or -files before it",
                         use->typed);
    case OPTION_USERS:
    case OPTION_CLUSTERS:
    case OPTION_BATCHES:
    case OPTION_FILES:
        for (int i = 0; i < use->argument_count; i++)
            if (!add_tracked(request, use->id, use->arguments[i], err))
                return false;
        return true;
    case OPTION_FIRST_CLUSTER:
        return option_number(use, 0, &request->tracker.first_cluster, err);
    case OPTION_POOL:
    case OPTION_NAME:
        *(use->id == OPTION_POOL ? &request->pool : &request->name) = use->arguments[0];
        return true;
    case OPTION_EXIT:
        return add_exit(request, use, err);
    default:
        return apply_display(request, use, err);
    }
}

bool watch_request_parse(struct watch_request *request, int argc, char **argv, struct error *err)
{
    static const struct option_parser parser = {"[OPTION]...", {options}, apply};
    request->style = (struct screen_style){.table = true,
                                           .progress = true,
                                           .row_progress = true,
                                           .summary = true,
                                           .color = isatty(STDOUT_FILENO),
                                           .shows_exited = true,
                                           .exited_seconds = WEEK};
    request->interval_ms = 500;
    request->shows_time = request->redraws = request->reads_keys = true;
    return options_parse(&parser, argc, argv, request, err);
}

void watch_request_release(struct watch_request *request)
{
    tracker_release(&request->tracker);
    buffer_release(&request->constraint);
    strings_release(&request->files);
    VEC_RELEASE(&request->exits);
}
