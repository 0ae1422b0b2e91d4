/* kuntur-top live|plain|json SECONDS POOL NAME: what "kuntur top" runs. */
#include <locale.h>
#include <stdio.h>

#include "client/json_text.h"
#include "top/frame.h"
#include "top/live.h"

enum {
    PLAIN_WIDTH = 200,
    LONGEST_INTERVAL = 24 * 3600
};

/* Whether there is more to show than that nothing answered. */
static bool survey_has_news(const json_t *survey)
{
    const json_t *totals = json_object_get(survey, "totals");
    return !json_array_size(json_object_get(survey, "problems")) || survey_number(totals, "machines") > 0 ||
           survey_number(totals, "users") > 0 || survey_number(totals, "jobs") > 0;
}

static void print_plain(const json_t *survey)
{
    struct frame frame = {.width = PLAIN_WIDTH};
    frame_lay_out(&frame, survey);
    size_t next = 0;
    for (int row = 0; row < frame.row; row++) {
        AUTO_BUFFER struct buffer line = {0};
        for (; next < frame.pieces.count && frame.pieces.items[next].row == row; next++)
            buffer_printf(&line, "%ls", frame.pieces.items[next].text);
        (void)puts(line.data ? text_trim(line.data) : "");
    }
    frame_clear(&frame);
}

static int fail(const char *problem)
{
    AUTO_BUFFER struct buffer text = {0};
    text_add_harmless(&text, bytes_of_text(problem));
    (void)fprintf(stderr, "ERROR: %s\n", buffer_text(&text));
    return 1;
}

static int print_once(const json_t *survey, bool as_json)
{
    const json_t *problems = json_object_get(survey, "problems");
    if (as_json)
        json_show(survey);
    else if (survey_has_news(survey))
        print_plain(survey);
    for (size_t i = 0; i < json_array_size(problems); i++)
        (void)fail(json_string_value(json_array_get(problems, i)));
    return json_array_size(problems) > 0;
}

int main(int argc, char **argv)
{
    int64_t seconds = 0;
    if (argc != 5 || !text_to_int(argv[2], &seconds) || seconds < 1)
        return fail("this program is run by 'kuntur top'");
    bool is_live = text_equal(argv[1], "live");
    (void)setlocale(LC_CTYPE, is_live ? "" : "C.UTF-8");
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    if (!config)
        return fail(err.text);
    __attribute__((cleanup(surveyor_release))) struct surveyor surveyor = {
        .config = config, .pool = *argv[3] ? argv[3] : NULL, .name = *argv[4] ? argv[4] : NULL};
    json_auto_t *survey = survey_take(&surveyor);
    if (!is_live || !survey_has_news(survey))
        return print_once(survey, text_equal(argv[1], "json"));
    return live_run(&surveyor, TAKE(survey), MIN(seconds, LONGEST_INTERVAL) * 1000, &err) ? 0
                                                                                          : fail(err.text);
}
