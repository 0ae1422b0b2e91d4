/* Seeded properties: sharing work between jobs changes no job, and a corrected line is always valid. */
#include "unit/submit/outcome.h"

#include "submit/quoting.h"

enum {
    ROUNDS = 150,
    MOST_JOBS = 5,
};

/* Any value goes with any other. The files' sizes, which come from a statement's first job, are all 0. */
static const struct {
    const char *name, *values[3];
} commands[] = {
    {"arguments", {"", "a b", "\"'a b'\""}},
    {"environment", {"", "A=1", "\"B=2\""}},
    {"getenv", {"", "true", "LAB_*"}},
    {"initialdir", {"", "/", "/dev"}},
    {"log", {"", "a.log", "/b.log"}},
    {"output", {"", "out", "/dev/null"}},
    {"transfer_input_files", {"", "/dev/null", "/dev/zero,/dev/null"}},
    {"should_transfer_files", {"", "yes", "if_needed"}},
    {"request_cpus", {"", "1", "4"}},
    {"request_memory", {"", "1", "2G"}},
    {"request_gpus", {"", "0", "2"}},
    {"gpus_minimum_memory", {"", "1G", "2G"}},
    {"requirements", {"", "Arch == \"x\"", "Cpus > 2"}},
    {"hold", {"", "true", "false"}},
    {"priority", {"", "1", "0"}},
    {"max_retries", {"", "1", "2"}},
    {"on_exit_hold", {"", "A", "true"}},
    {"on_exit_remove", {"", "B", "false"}},
    {"accounting_group", {"", "a", "b"}},
    {"request_fpga", {"", "0", "1"}},
    {"MY.RequestDisk", {"", "0", "9"}},
    {"MY.Err", {"", "\"a\"", "\"b\""}},
};

enum {
    COMMANDS = COUNT_OF(commands)
};

static size_t draw(unsigned *seed, size_t bound)
{
    return (size_t)rand_r(seed) % bound;
}

static void print_only_job(const char *text, struct buffer *out)
{
    AUTO_OUTCOME struct outcome outcome = outcome_of("", text);
    if (!outcome.queued)
        fail_msg("%s", outcome.error.text);
    classad_print_long(outcome.jobs.items[0], NULL, out);
}

/* Adds a queue statement in which some commands vary, and each job's ad as it is when submitted alone. */
static void add_statement(unsigned *seed, const bool *is_named, struct buffer *text, struct strings *wanted)
{
    size_t fixed[COMMANDS];
    bool varies[COMMANDS];
    AUTO_BUFFER struct buffer variables = {0};
    for (size_t i = 0; i < COMMANDS; i++) {
        fixed[i] = draw(seed, 3);
        varies[i] = is_named[i] && !draw(seed, 4);
        if (varies[i]) {
            buffer_printf(text, "%s = $(v%zu)\n", commands[i].name, i);
            buffer_printf(&variables, " v%zu", i);
        } else if (is_named[i]) {
            buffer_printf(text, "%s = %s\n", commands[i].name, commands[i].values[fixed[i]]);
        }
    }
    buffer_printf(text, "queue first%s from (\n", buffer_text(&variables));
    for (size_t jobs = 1 + draw(seed, MOST_JOBS); jobs; jobs--) {
        AUTO_BUFFER struct buffer alone = {0}, ad = {0};
        buffer_add_char(text, 'x');
        for (size_t i = 0; i < COMMANDS; i++) {
            const char *value = commands[i].values[varies[i] ? draw(seed, 3) : fixed[i]];
            if (varies[i])
                buffer_printf(text, "\x1f%s", value);
            if (is_named[i])
                buffer_printf(&alone, "%s = %s\n", commands[i].name, value);
        }
        buffer_add_char(text, '\n');
        buffer_add_text(&alone, "queue");
        print_only_job(alone.data, &ad);
        strings_add(wanted, ad.data);
    }
    buffer_add_text(text, ")\n");
}

static void a_job_is_the_same_in_company_as_alone(void **state)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned seed = round;
        bool is_named[COMMANDS];
        for (size_t i = 0; i < COMMANDS; i++)
            is_named[i] = draw(&seed, 3);
        AUTO_BUFFER struct buffer text = {0};
        AUTO_STRINGS struct strings wanted = {0};
        for (size_t statements = 1 + draw(&seed, 3); statements; statements--)
            add_statement(&seed, is_named, &text, &wanted);
        AUTO_OUTCOME struct outcome outcome = outcome_of("", text.data);
        assert_int_equal(outcome.jobs.count, wanted.count);
        for (size_t i = 0; i < wanted.count; i++) {
            AUTO_BUFFER struct buffer ad = {0};
            classad_print_long(outcome.jobs.items[i], NULL, &ad);
            assert_string_equal(ad.data, wanted.items[i]);
        }
    }
}

static void a_corrected_line_is_valid(void **state)
{
    static const char letters[] = "ab  \"\"''\\";
    unsigned seed = 1;
    for (int round = 0; round < 100 * ROUNDS; round++) {
        char text[16] = "";
        for (size_t i = 0, length = draw(&seed, sizeof text); i < length; i++)
            text[i] = letters[draw(&seed, sizeof letters - 1)];
        AUTO_BUFFER struct buffer corrected = {0}, inside = {0};
        AUTO_STRINGS struct strings words = {0};
        struct error err;
        quoting_correct(text, &corrected);
        if (!quoting_unwrap(corrected.data, &inside, &err) || !words_parse_quoted(inside.data, &words, &err))
            fail_msg("[%s] became [%s]: %s", text, corrected.data, err.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_the_same_in_company_as_alone),
        cmocka_unit_test(a_corrected_line_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
