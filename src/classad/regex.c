/* Regular expressions. */
#include "classad/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    CACHED_PATTERNS = 128,
    GROUPS = 10,
    STEPS_PER_COMPILE = 100,
    /* PCRE2 does not say how much of its limit a match used, so a match is tried with growing limits and
     * pays for each. */
    FIRST_MATCH_LIMIT = 500,
    LAST_MATCH_LIMIT = 5 * 1000 * 1000,
    MATCH_LIMIT_GROWTH = 10,
    MATCH_UNITS_PER_STEP = 8,
    HEAP_LIMIT_KIB = 32 << 10,
};

struct regex {
    char *pattern;
    uint32_t options;
    pcre2_code *code; /* NULL if the pattern is bad */
};

struct regex_cache {
    pcre2_match_context *limits;
    pcre2_match_data *groups;
    struct regex regexes[CACHED_PATTERNS]; /* each hash has two places, the more recent first */
};

static struct regex_cache *regex_cache_new(void)
{
    struct regex_cache *cache = NEW(struct regex_cache);
    cache->limits = pcre2_match_context_create(NULL);
    cache->groups = pcre2_match_data_create(GROUPS, NULL);
    if (!cache->limits || !cache->groups)
        abort();
    (void)pcre2_set_heap_limit(cache->limits, HEAP_LIMIT_KIB);
    return cache;
}

static void regex_release(struct regex *regex)
{
    free(regex->pattern);
    pcre2_code_free(regex->code);
}

void regex_cache_free(struct regex_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < CACHED_PATTERNS; i++)
        regex_release(&cache->regexes[i]);
    pcre2_match_context_free(cache->limits);
    pcre2_match_data_free(cache->groups);
    free(cache);
}

static uint32_t options_of(const char *letters)
{
    if (!*letters)
        return 0;
    return (strchr(letters, 'i') ? PCRE2_CASELESS : 0) | (strchr(letters, 'm') ? PCRE2_MULTILINE : 0) |
           (strchr(letters, 's') ? PCRE2_DOTALL : 0) | (strchr(letters, 'x') ? PCRE2_EXTENDED : 0);
}

const struct regex *regex_get(struct evaluator *evaluator, const char *pattern, const char *letters)
{
    if (!evaluator->regexes)
        evaluator->regexes = regex_cache_new();
    size_t length = strlen(pattern);
    uint32_t options = options_of(letters);
    struct regex *places =
        &evaluator->regexes->regexes[hash_bytes(pattern, length, false) % (CACHED_PATTERNS / 2) * 2];
    for (struct regex *regex = places; regex < places + 2; regex++)
        if (regex->pattern && regex->options == options && strcmp(regex->pattern, pattern) == 0)
            return regex->code ? regex : NULL;

    if (!evaluator_spend(evaluator, STEPS_PER_COMPILE + length))
        return NULL;
    int problem = 0;
    PCRE2_SIZE offset = 0;
    regex_release(&places[1]);
    places[1] = places[0];
    places[0] = (struct regex){xstrdup(pattern), options,
                               pcre2_compile((PCRE2_SPTR)pattern, length, options, &problem, &offset, NULL)};
    return places->code ? places : NULL;
}

/* The number of groups up to the last one set, or a negative PCRE2 code. */
static int match(struct evaluator *evaluator, const struct regex *regex, struct bytes subject, size_t start,
                 uint32_t options)
{
    struct regex_cache *cache = evaluator->regexes;
    int result = PCRE2_ERROR_MATCHLIMIT;
    for (uint32_t limit = FIRST_MATCH_LIMIT; result == PCRE2_ERROR_MATCHLIMIT && limit <= LAST_MATCH_LIMIT &&
                                             evaluator_spend(evaluator, limit / MATCH_UNITS_PER_STEP);
         limit *= MATCH_LIMIT_GROWTH) {
        (void)pcre2_set_match_limit(cache->limits, limit);
        result = pcre2_match(regex->code, (PCRE2_SPTR)subject.data, subject.size, start, options,
                             cache->groups, cache->limits);
    }
    return result == 0 ? GROUPS : result;
}

struct value regex_matches(struct evaluator *evaluator, const struct regex *regex, struct bytes subject)
{
    int result = match(evaluator, regex, subject, 0, 0);
    return result > 0 || result == PCRE2_ERROR_NOMATCH ? bool_value(result > 0) : ERROR_VALUE;
}

static bool add_replacement(const char *replacement, const char *subject, const PCRE2_SIZE *spans, int groups,
                            struct buffer *out)
{
    for (const char *c = replacement; *c && out->size <= MOST_STRING_BYTES; c++) {
        if (c[0] != '\\' || c[1] < '0' || c[1] > '9') {
            buffer_add_char(out, *c);
            continue;
        }
        int group = *++c - '0';
        if (group >= groups)
            return false;
        if (spans[2 * group] < spans[2 * group + 1])
            buffer_add(out, subject + spans[2 * group], spans[2 * group + 1] - spans[2 * group]);
    }
    return true;
}

struct value regex_rewrite(struct evaluator *evaluator, const struct regex *regex, const char *subject,
                           const char *replacement, unsigned how)
{
    struct bytes text = bytes_of_text(subject);
    struct buffer *out = evaluator_begin_string(evaluator);
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(evaluator->regexes->groups);
    size_t done = 0;
    uint32_t options = 0;
    do {
        int groups = match(evaluator, regex, text, done, options);
        if (groups == PCRE2_ERROR_NOMATCH)
            break;
        if (groups < 0 || spans[0] < done || spans[1] < spans[0] ||
            !evaluator_spend_on_text(evaluator, replacement))
            return ERROR_VALUE;
        if (how & REWRITE_KEEP_REST)
            buffer_add(out, subject + done, spans[0] - done);
        if (!add_replacement(replacement, subject, spans, groups, out))
            return ERROR_VALUE;
        done = spans[1];
        options = spans[0] == spans[1] ? PCRE2_NOTEMPTY_ATSTART : 0;
    } while (how & REWRITE_EVERY);
    if (how & REWRITE_KEEP_REST)
        buffer_add_text(out, subject + done);
    return evaluator_end_string(evaluator);
}
