#include "master/defrag_request.h"

bool defrag_is_listed(const struct config *config)
{
    AUTO_STRINGS struct strings listed = {0};
    strings_split(&listed, config_string(config, KNOB_DAEMON_LIST), LIST_SEPARATORS);
    return strings_contain_nocase(&listed, DEFRAG_SUBSYSTEM);
}

static int64_t whole_number(double number, int64_t least)
{
    return number >= 0 ? (int64_t)(MIN(number, INT32_MAX) + 0.5) : least;
}

bool defrag_request_read(const struct config *config, struct msg_defrag *request, struct error *err)
{
    static const char *const schedules[] = {
        [DRAIN_GRACEFUL] = "graceful", [DRAIN_QUICK] = "quick", [DRAIN_FAST] = "fast"};
    const char *schedule = config_string(config, KNOB_DEFRAG_DRAINING_SCHEDULE);
    size_t speed = 0;
    while (*schedule && speed < COUNT_OF(schedules) && !text_equal_nocase(schedule, schedules[speed]))
        speed++;
    if (speed == COUNT_OF(schedules)) {
        const char *name = text_equal(schedule, config_string(config, KNOB_DEFRAG_SCHEDULE))
                               ? "DEFRAG_SCHEDULE"
                               : "DEFRAG_DRAINING_SCHEDULE";
        AUTO_FREE char *origin = config_origin(config, name);
        return error_set(err, ERROR_INVALID,
                         "%s: %s must be graceful, quick or fast, not '%.100s'; nothing is defragmented",
                         origin, name, schedule);
    }
    *request = (struct msg_defrag){
        .interval = (uint64_t)config_int(config, KNOB_DEFRAG_INTERVAL),
        .drains_per_day =
            (uint64_t)whole_number(24 * config_real(config, KNOB_DEFRAG_DRAINING_MACHINES_PER_HOUR), 0),
        .max_draining = whole_number(config_real(config, KNOB_DEFRAG_MAX_CONCURRENT_DRAINING), -1),
        .max_whole = whole_number(config_real(config, KNOB_DEFRAG_MAX_WHOLE_MACHINES), -1),
        .speed = speed,
        .requirements = config_string(config, KNOB_DEFRAG_REQUIREMENTS),
        .rank = config_string(config, KNOB_DEFRAG_RANK),
        .whole = config_string(config, KNOB_DEFRAG_WHOLE_MACHINE_EXPR),
        .cancel = config_string(config, KNOB_DEFRAG_CANCEL_REQUIREMENTS),
        .start = config_string(config, KNOB_DEFRAG_DRAINING_START_EXPR),
    };
    return true;
}
