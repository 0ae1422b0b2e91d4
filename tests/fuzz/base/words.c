/* Whatever parses as quoted words prints as text that parses to as many. */
#include <assert.h>

#include "base/job.h"
#include "base/words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS struct strings words = {0}, again = {0}, environment = {0};
    struct error err;
    (void)environment_parse_plain(text, &environment, &err);
    (void)environment_parse_quoted(text, &environment, &err);
    (void)environment_parse_delimited(text, &environment, &err);
    environment_sort(&environment);
    (void)words_parse_setting(text, &environment, &err);
    (void)job_id_parse(text, &(struct job_id){0});
    if (!words_parse_quoted(text, &words, &err))
        return 0;
    AUTO_BUFFER struct buffer printed = {0};
    words_print_quoted(&words, &printed);
    bool parsed = words_parse_quoted(buffer_text(&printed), &again, &err);
    assert(parsed && again.count == words.count);
    return 0;
}
