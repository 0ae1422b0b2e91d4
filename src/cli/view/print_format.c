#include "cli/view/print_format.h"

#define BLANKS " \t"

enum section {
    SECTION_SELECT,
    SECTION_WHERE,
    SECTION_GROUP,
    SECTION_SUMMARY,
};

struct parser {
    const struct print_format_reader *reader;
    enum section section;
    struct buffer label_separator;
    bool labelled;
};

/* A line, word by word. Quotes of either kind keep a word together. */
struct words {
    const char *start; /* of the present word, with its quote */
    const char *next;
    bool quoted;
    struct buffer word;
};

static void words_release(struct words *words)
{
    buffer_release(&words->word);
}
#define AUTO_WORDS __attribute__((cleanup(words_release)))

static bool next_word(struct words *words)
{
    const char *at = words->start = words->next + strspn(words->next, BLANKS);
    words->quoted = *at == '"' || *at == '\'';
    const char *end = words->quoted ? strchrnul(at + 1, *at) : at + strcspn(at, BLANKS);
    at += words->quoted;
    buffer_truncate(&words->word, 0);
    buffer_add(&words->word, at, (size_t)(end - at));
    words->next = end + (words->quoted && *end);
    return *words->start != '\0';
}

static bool word_is(const struct words *words, const char *keyword)
{
    return !words->quoted && text_equal(buffer_text(&words->word), keyword);
}

/* Moves on to the argument of the present keyword. */
static bool next_argument(struct words *words, struct error *err)
{
    const char *keyword = words->start;
    return next_word(words) || error_set(err, ERROR_INVALID, "%s needs something after it", keyword);
}

static bool read_escaped(struct words *words, struct buffer *out, struct error *err)
{
    if (!next_argument(words, err))
        return false;
    buffer_truncate(out, 0);
    escapes_collapse(buffer_bytes(&words->word), out);
    return true;
}

static bool unexpected(const struct words *words, const char *choices, struct error *err)
{
    return error_set(err, ERROR_INVALID, "'%.100s' is not one of %s", buffer_text(&words->word), choices);
}

static bool word_is_among(const struct words *words, const char *keywords)
{
    for (const char *at = keywords; !words->quoted && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == words->word.size && memcmp(at, words->word.data, length) == 0)
            return true;
        at += length;
    }
    return false;
}

/* The text before the first of the keywords, which becomes the present word. The caller owns the result. */
static char *read_expression(struct words *words, const char *keywords)
{
    const char *start = words->next + strspn(words->next, BLANKS), *end = start;
    while (next_word(words) && !word_is_among(words, keywords))
        end = words->next;
    return xstrndup(start, (size_t)(end - start));
}

#define COLUMN_KEYWORDS "AS WIDTH PRINTF PRINTAS RENDERAS OR TRUNCATE FIT LEFT RIGHT NOPREFIX NOSUFFIX ALWAYS"

struct column_line {
    struct buffer heading, format, renderer, absent;
    bool has_width, right, fits;
    int width;
    unsigned flags;
};

static void column_line_release(struct column_line *line)
{
    buffer_release(&line->heading);
    buffer_release(&line->format);
    buffer_release(&line->renderer);
    buffer_release(&line->absent);
}

static bool read_width(struct words *words, struct column_line *line, struct error *err)
{
    if (!next_argument(words, err))
        return false;
    int64_t width = 0;
    line->has_width = !word_is(words, "AUTO");
    if (line->has_width && (!text_to_int(buffer_text(&words->word), &width) || width > CELL_MAX_WIDTH ||
                            width < -CELL_MAX_WIDTH))
        return error_set(err, ERROR_INVALID, "WIDTH must be AUTO or a number from -%d to %d", CELL_MAX_WIDTH,
                         CELL_MAX_WIDTH);
    line->width = (int)width;
    return true;
}

static bool read_column_keyword(struct words *words, struct column_line *line, struct error *err)
{
    static const struct {
        const char *keyword;
        unsigned flag;
    } flags[] = {
        {"LEFT", COLUMN_LEFT},
        {"TRUNCATE", COLUMN_CUTS},
        {"NOPREFIX", COLUMN_NO_PREFIX},
        {"NOSUFFIX", COLUMN_NO_SUFFIX},
        {"ALWAYS", 0},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (word_is(words, flags[i].keyword)) {
            line->flags |= flags[i].flag;
            return true;
        }
    }
    if (word_is(words, "AS"))
        return read_escaped(words, &line->heading, err);
    if (word_is(words, "OR"))
        return read_escaped(words, &line->absent, err);
    if (word_is(words, "WIDTH"))
        return read_width(words, line, err);
    if (word_is(words, "PRINTAS"))
        buffer_release(&line->format);
    if (word_is_among(words, "PRINTAS RENDERAS"))
        return read_escaped(words, &line->renderer, err);
    if (word_is(words, "PRINTF")) {
        if (!next_argument(words, err))
            return false;
        buffer_truncate(&line->format, 0);
        buffer_add_text(&line->format, buffer_text(&words->word));
        return true;
    }
    line->fits |= word_is(words, "FIT");
    line->right |= word_is(words, "RIGHT");
    return word_is_among(words, "FIT RIGHT") || unexpected(words, COLUMN_KEYWORDS, err);
}

struct column_defaults {
    const char *format;
    const char *label_separator; /* NULL for headings rather than labels */
    bool width_cuts;
};

static bool add_column(struct layout *layout, const char *text, struct column_defaults defaults,
                       struct error *err)
{
    AUTO_WORDS struct words words = {.next = text};
    AUTO_FREE char *expr = read_expression(&words, COLUMN_KEYWORDS);
    __attribute__((cleanup(column_line_release))) struct column_line line = {0};
    for (; *words.start; (void)next_word(&words))
        if (!read_column_keyword(&words, &line, err))
            return false;

    struct column_spec spec = {
        .expr = expr,
        .heading = line.heading.size ? line.heading.data : expr,
        .width = line.width,
        .flags = line.flags,
        .format = line.format.size     ? line.format.data
                  : line.renderer.size ? NULL
                                       : defaults.format,
        .renderer = line.renderer.size ? line.renderer.data : NULL,
        .absent = line.absent.data,
    };
    if (!line.has_width)
        spec.flags |= line.right ? COLUMN_AUTO & ~(unsigned)COLUMN_LEFT : COLUMN_AUTO;
    else if (defaults.width_cuts && !line.fits)
        spec.flags |= COLUMN_CUTS;

    AUTO_FREE char *label = NULL, *sized = NULL;
    if (defaults.label_separator) {
        spec.label = label = xasprintf("%s%s", spec.heading, defaults.label_separator);
        if (!spec.format && line.width)
            spec.format = sized = xasprintf("%%%dv", line.width);
        spec.width = 0;
        spec.flags &= COLUMN_NO_PREFIX | COLUMN_NO_SUFFIX;
    }
    return layout_add_column(layout, &spec, err);
}

bool print_format_add_column(struct layout *layout, const char *line, const char *format, struct error *err)
{
    return add_column(layout, line, (struct column_defaults){.format = format}, err);
}

static bool read_select_keyword(struct parser *parser, struct words *words, struct error *err)
{
    static const char *const separators[SEPARATOR_COUNT] = {
        [ROW_PREFIX] = "RECORDPREFIX",
        [ROW_SUFFIX] = "RECORDSUFFIX",
        [COLUMN_PREFIX] = "FIELDPREFIX",
        [COLUMN_SUFFIX] = "FIELDSUFFIX",
    };
    struct layout *layout = parser->reader->layout;
    for (size_t i = 0; i < SEPARATOR_COUNT; i++)
        if (word_is(words, separators[i]))
            return read_escaped(words, &layout->separators[i], err);
    if (word_is(words, "SEPARATOR"))
        return read_escaped(words, &parser->label_separator, err);
    /* The command line chooses the type of ad, so a FROM that names one adds nothing. */
    bool is_from = word_is(words, "FROM");
    if (is_from && !next_argument(words, err))
        return false;
    if (word_is_among(words, "AUTOCLUSTER UNIQUE"))
        return error_set(err, ERROR_UNSUPPORTED, "%s is not supported", buffer_text(&words->word));

    parser->labelled |= word_is(words, "LABEL");
    layout->has_title &= !word_is_among(words, "BARE NOTITLE");
    layout->has_headings &= !word_is_among(words, "BARE NOHEADER LABEL");
    const char *choices = "BARE NOTITLE NOHEADER NOSUMMARY LABEL SEPARATOR RECORDPREFIX RECORDSUFFIX "
                          "FIELDPREFIX FIELDSUFFIX FROM";
    return is_from || word_is_among(words, choices) || unexpected(words, choices, err);
}

static bool read_summary(struct parser *parser, struct words *words, struct error *err)
{
    parser->section = SECTION_SUMMARY;
    bool has_word = next_word(words);
    parser->reader->layout->has_summary = !word_is(words, "NONE");
    return !has_word || word_is_among(words, "STANDARD NONE") || unexpected(words, "STANDARD NONE", err);
}

static bool read_group_key(struct layout *layout, const char *text, struct error *err)
{
    AUTO_WORDS struct words words = {.next = text};
    AUTO_FREE char *expr = read_expression(&words, "AS ASCENDING DESCENDING DECENDING");
    bool descending = false;
    for (; *words.start; (void)next_word(&words))
        descending |= word_is_among(&words, "DESCENDING DECENDING");
    return sort_keys_add(&layout->order, expr, descending, err);
}

static bool read_entry(const struct parser *parser, const char *text, struct error *err)
{
    const struct print_format_reader *reader = parser->reader;
    struct column_defaults defaults = {
        .label_separator = parser->labelled ? buffer_text(&parser->label_separator) : NULL,
        .width_cuts = reader->width_cuts,
    };
    switch (parser->section) {
    case SECTION_SELECT:
        return add_column(reader->layout, text, defaults, err);
    case SECTION_WHERE:
        return selection_add_constraint(reader->selection, text, "WHERE", err);
    case SECTION_GROUP:
        return read_group_key(reader->layout, text, err);
    default:
        if (!reader->summary)
            return error_set(err, ERROR_UNSUPPORTED, "only condor_q takes columns after SUMMARY");
        reader->summary->has_headings = true;
        return add_column(reader->summary, text, defaults, err);
    }
}

static bool read_line(struct parser *parser, const char *line, struct error *err)
{
    AUTO_WORDS struct words words = {.next = line};
    (void)next_word(&words);
    if (word_is(&words, "SELECT")) {
        parser->section = SECTION_SELECT;
        while (next_word(&words))
            if (!read_select_keyword(parser, &words, err))
                return false;
        return true;
    }
    if (word_is(&words, "SUMMARY"))
        return read_summary(parser, &words, err);
    if (word_is(&words, "JOIN"))
        return error_set(err, ERROR_UNSUPPORTED, "JOIN is not supported");
    if (word_is_among(&words, "WHERE AND GROUP")) {
        parser->section = word_is(&words, "GROUP") ? SECTION_GROUP : SECTION_WHERE;
        line = words.next;
        if (parser->section == SECTION_GROUP && next_word(&words) && word_is(&words, "BY"))
            line = words.next;
        line += strspn(line, BLANKS);
    }
    return !*line || read_entry(parser, line, err);
}

bool print_format_read(const struct print_format_reader *reader, struct source *source, struct error *err)
{
    struct parser parser = {.reader = reader};
    buffer_add_text(&parser.label_separator, " = ");
    reader->layout->has_title = reader->layout->has_headings = true;
    layout_use_lines(reader->layout);
    if (reader->summary)
        layout_use_lines(reader->summary);

    bool ok = true;
    for (const char *line; ok && (line = source_next_statement(source));)
        ok = read_line(&parser, line, err);
    buffer_release(&parser.label_separator);
    return ok || error_prefix(err, "%s, line %d", source->name, source->line);
}
