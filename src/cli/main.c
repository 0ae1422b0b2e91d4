/* The one program behind every command. It picks by its own name, or else by its first argument. */
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/spelling.h"

static const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "cli/commands.def"
#undef COMMAND
};

static void print_help(FILE *out)
{
    (void)fputs("Usage: kuntur COMMAND [ARGUMENT]...\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct command *command = commands[i];
        (void)fprintf(out, "  %-13s %-20s %s\n", command->name,
                      command->htcondor_name ? command->htcondor_name : "", command->summary);
    }
    (void)fputs("\nBoth spellings run the same code. 'kuntur COMMAND -help' lists a command's options.\n",
                out);
}

int main(int argc, char **argv)
{
    argv[0] = basename(argv[0]);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->htcondor_name && text_equal(argv[0], commands[i]->htcondor_name))
            return command_finish(commands[i]->run(argc, argv));

    if (argc < 2 || text_equal(argv[1], "help") || option_is(argv[1], "help", 1)) {
        print_help(argc < 2 ? stderr : stdout);
        return argc < 2;
    }
    const char *wanted = option_is(argv[1], "version", 1) ? "version" : argv[1];
    const struct command *nearest = commands[0];
    for (size_t i = 1; i < COUNT_OF(commands); i++)
        if (text_distance(wanted, commands[i]->name) < text_distance(wanted, nearest->name))
            nearest = commands[i];
    if (!text_equal(wanted, nearest->name)) {
        (void)fprintf(stderr,
                      "ERROR: there is no command '%s'. The nearest is '%s'; 'kuntur help' lists them all.\n",
                      wanted, nearest->name);
        return 1;
    }
    AUTO_FREE char *typed = xasprintf("kuntur %s", nearest->name);
    argv[1] = typed;
    return command_finish(nearest->run(argc - 1, argv + 1));
}
