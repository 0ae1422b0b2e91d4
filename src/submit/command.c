#include "submit/command.h"

#include "base/text.h"

static const struct submit_command commands[] = {
#define SUBMIT_COMMAND(name, aliases, attribute, type, support, reason) \
    {#name, aliases, attribute, SUBMIT_TYPE_##type, SUBMIT_##support, reason},
#include "submit/commands.def"
#undef SUBMIT_COMMAND
};

static const struct submit_feature features[] = {
#define SUBMIT_FEATURE(id, name, support, reason) {name, SUBMIT_##support, reason},
#include "submit/features.def"
#undef SUBMIT_FEATURE
};

/* Slips that are too far from their command to be found by spelling. */
static const struct {
    const char *typed;
    enum submit_command_id meant;
} slips[] = {
    {"request_gpu_memory", CMD_gpus_minimum_memory},
    {"request_gpus_memory", CMD_gpus_minimum_memory},
    {"request_mem", CMD_request_memory},
    {"request_cores", CMD_request_cpus},
};

const struct submit_command *submit_command_get(enum submit_command_id id)
{
    return &commands[id];
}

const struct submit_feature *submit_feature_get(enum submit_feature_id id)
{
    return &features[id];
}

static int rank_of(const struct submit_command *command, const char *name)
{
    if (text_equal_nocase(command->name, name))
        return 0;
    int rank = 1;
    for (const char *alias = command->aliases; *alias; rank++) {
        size_t length = strcspn(alias, " ");
        if (strncasecmp(alias, name, length) == 0 && !name[length])
            return rank;
        alias += length + (alias[length] == ' ');
    }
    return -1;
}

const struct submit_command *submit_command_find(const char *name, enum submit_command_id *id, int *rank)
{
    for (*id = 0; *id < SUBMIT_COMMAND_COUNT; (*id)++)
        if ((*rank = rank_of(&commands[*id], name)) >= 0)
            return &commands[*id];
    return NULL;
}

const char *submit_command_nearest(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (text_equal_nocase(slips[i].typed, name))
            return commands[slips[i].meant].name;
    const char *nearest = NULL;
    size_t length = strlen(name), least = length < 3 ? 0 : length < 7 ? 2 : length < 16 ? 3 : 4;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        size_t own = strlen(commands[i].name);
        size_t distance =
            MAX(own, length) - MIN(own, length) < least ? text_distance(name, commands[i].name) : least;
        if (distance < least) {
            least = distance;
            nearest = commands[i].name;
        }
    }
    return nearest;
}
