/* words.h: HTCondor's two syntaxes for lists of arguments and of environment variables, as a job ad holds
 * them.
 *
 * Plain (Args, Env): arguments split at white space, variables at ';', and nothing can be quoted.
 * Quoted (Arguments, Environment): words split at white space, '...' protects it, and '' inside is a quote.
 */
#pragma once

#include "base/text.h"

/* Both append to "words". */
void words_parse_plain(const char *text, struct strings *words);
bool words_parse_quoted(const char *text, struct strings *words, struct error *err);
void words_print_quoted(const struct strings *words, struct buffer *out);

/* An environment is a list of "NAME=VALUE". Both append to it. */
bool environment_parse_plain(const char *text, struct strings *environment, struct error *err);
bool environment_parse_quoted(const char *text, struct strings *environment, struct error *err);
/* For a knob, which has the quoted syntax if it is in double quotes, within which "" is one of them. */
bool words_parse_setting(const char *text, struct strings *words, struct error *err);
bool environment_parse_setting(const char *text, struct strings *environment, struct error *err);
void words_print_setting(const struct strings *words, struct buffer *out);
/* As environment_parse_setting for text in double quotes. Otherwise the plain syntax, in which a first
 * character such as '|' takes the place of ';'. */
bool environment_parse_delimited(const char *text, struct strings *environment, struct error *err);
/* Leaves each name once, in its first place and with its last value. */
void environment_merge_repeats(struct strings *environment);
/* The same, and then in order of name. */
void environment_sort(struct strings *environment);
