/* Splits the text of an expression into tokens. */
#include "classad/lexer.h"

#include "base/text.h"

static const struct word {
    const char *text;
    size_t length;
    enum op op;
    struct value constant;
} words[] = {
    {"true", 4, OP_NONE, {.type = VALUE_BOOL, .boolean = true}},
    {"false", 5, OP_NONE, {.type = VALUE_BOOL}},
    {"undefined", 9, OP_NONE, {.type = VALUE_UNDEFINED}},
    {"error", 5, OP_NONE, {.type = VALUE_ERROR}},
    {"is", 2, OP_IS, {0}},
    {"isnt", 4, OP_ISNT, {0}},
};

static const struct word *find_word(const char *text, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].length == length && strncasecmp(words[i].text, text, length) == 0)
            return &words[i];
    return NULL;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static const char *skip_name(const char *text)
{
    while (starts_name(*text) || is_digit(*text))
        text++;
    return text;
}

static const char *skip_digits(const char *text)
{
    while (is_digit(*text))
        text++;
    return text;
}

static const char *skip_spaces(const char *text)
{
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return text;
}

bool is_plain_name(const char *name)
{
    const char *end = skip_name(name);
    return starts_name(*name) && !*end && !find_word(name, (size_t)(end - name));
}

const char *skip_blanks(const char *text)
{
    for (;;) {
        text = skip_spaces(text);
        const char *close = text[0] == '/' && text[1] == '*' ? strstr(text + 2, "*/") : NULL;
        if (close)
            text = close + 2;
        else if (text[0] == '/' && text[1] == '/')
            text = strchrnul(text, '\n');
        else
            return text;
    }
}

static void reject(struct lexer *lexer, const char *problem)
{
    lexer->token.kind = TOKEN_BAD;
    lexer->token.problem = problem;
}

static void give_constant(struct lexer *lexer, struct value constant)
{
    lexer->token.kind = TOKEN_CONSTANT;
    lexer->token.constant = constant;
}

static void give_operator(struct lexer *lexer, enum op op)
{
    lexer->token.kind = TOKEN_OPERATOR;
    lexer->token.op = op;
}

static void give_name(struct lexer *lexer, const char *text, size_t length)
{
    lexer->token.kind = TOKEN_NAME;
    lexer->token.name = attr_intern(text, length);
    if (!lexer->token.name)
        reject(lexer, BAD_NAME_MESSAGE);
}

static void read_word(struct lexer *lexer)
{
    const char *start = lexer->next;
    lexer->next = skip_name(start);
    size_t length = (size_t)(lexer->next - start);
    const struct word *word = find_word(start, length);
    if (!word)
        give_name(lexer, start, length);
    else if (word->op)
        give_operator(lexer, word->op);
    else
        give_constant(lexer, word->constant);
}

static void read_number(struct lexer *lexer)
{
    const char *start = lexer->next;
    const char *whole_end = skip_digits(start + (*start == '-'));
    const char *end = whole_end;
    if (*end == '.')
        end = skip_digits(end + 1);
    if (is_digit(end[-1]) && (*end == 'e' || *end == 'E'))
        end = skip_digits(end + 1 + (end[1] == '+' || end[1] == '-'));
    lexer->next = end;

    int64_t integer = 0;
    if (!is_digit(end[-1])) {
        reject(lexer, "a number needs digits after its point or its E");
    } else if (end != whole_end) {
        give_constant(lexer, real_value(strtod(start, NULL)));
    } else if (start[0] == '0' && end > start + 1) {
        reject(lexer, "an integer cannot start with 0");
    } else {
        buffer_truncate(&lexer->string, 0);
        buffer_add(&lexer->string, start, (size_t)(end - start));
        if (text_to_int(buffer_text(&lexer->string), &integer))
            give_constant(lexer, int_value(integer));
        else
            reject(lexer, "an integer must fit in 64 bits");
    }
}

/* "text" follows the backslash. Returns what follows the escape. */
static const char *read_escape(const char *text, char *meaning)
{
    static const char letters[] = "abtnvfr";
    const char *letter = strchr(letters, *text);
    if (*text < '0' || *text > '7') {
        *meaning = (char)(letter ? '\a' + (letter - letters) : *text);
        return text + 1;
    }
    int code = 0;
    for (int digits = 0; digits < 3 && code < 040 && *text >= '0' && *text <= '7'; digits++)
        code = code * 8 + (*text++ - '0');
    *meaning = (char)code;
    return text;
}

/* In the old syntax, so that a path can end in a backslash, \" at the end of a line closes the string. */
static bool escapes_quote(const char *backslash, char quote)
{
    if (backslash[1] != quote)
        return false;
    return backslash[2] != '\n' && *skip_spaces(backslash + 2) != '\0';
}

static const char *read_quoted_text(struct lexer *lexer, char quote)
{
    const char stops[] = {quote, '\\', '\0'};
    const char *text = lexer->next + 1;
    for (;;) {
        size_t plain = strcspn(text, stops);
        buffer_add(&lexer->string, text, plain);
        text += plain;
        if (*text == quote) {
            lexer->next = text + 1;
            return NULL;
        }
        if (!text[0] || !text[1])
            return "a quote is never closed";
        char meaning = '\\';
        if (lexer->syntax == CLASSAD_NEW || escapes_quote(text, quote))
            text = read_escape(text + 1, &meaning);
        else
            text++;
        if (!meaning)
            return "a string cannot hold the character \\0";
        buffer_add_char(&lexer->string, meaning);
    }
}

static void read_quoted(struct lexer *lexer)
{
    char quote = *lexer->next;
    buffer_truncate(&lexer->string, 0);
    const char *problem = read_quoted_text(lexer, quote);
    while (!problem && lexer->syntax == CLASSAD_NEW && *skip_spaces(lexer->next) == quote) {
        lexer->next = skip_spaces(lexer->next);
        problem = read_quoted_text(lexer, quote);
    }
    if (problem)
        reject(lexer, problem);
    else if (quote == '"')
        give_constant(lexer, string_value(buffer_text(&lexer->string)));
    else
        give_name(lexer, buffer_text(&lexer->string), lexer->string.size);
}

static void read_symbol(struct lexer *lexer)
{
    const char *start = lexer->next;
    if (*start == '?' && *skip_spaces(start + 1) == ':') {
        lexer->next = skip_spaces(start + 1) + 1;
        give_operator(lexer, OP_ELVIS);
        return;
    }
    for (enum op op = OP_NONE + 1; op < OP_COUNT; op++) {
        const char *end = *op_syntax[op].text == *start ? text_after(start, op_syntax[op].text) : NULL;
        if (end && end > lexer->next) {
            lexer->next = end;
            give_operator(lexer, op);
        }
    }
    if (lexer->next != start)
        return;
    lexer->next++;
    lexer->token.kind = TOKEN_MARK;
    if (!strchr("()]{},;:?=", *start))
        reject(lexer, "a character outside quotes is not part of the language");
}

static bool ends_operand(const struct token *token)
{
    return token->kind == TOKEN_CONSTANT || token->kind == TOKEN_NAME ||
           (token->kind == TOKEN_MARK && strchr(")]}", *token->start));
}

void lexer_advance(struct lexer *lexer)
{
    const char *start = skip_blanks(lexer->next);
    const char *digits = start + (*start == '-' && !ends_operand(&lexer->token));
    lexer->next = start;
    lexer->token = (struct token){.kind = TOKEN_END, .start = start};
    if (starts_name(*start))
        read_word(lexer);
    else if (is_digit(digits[*digits == '.']))
        read_number(lexer);
    else if (*start == '"' || *start == '\'')
        read_quoted(lexer);
    else if (start[0] == '/' && start[1] == '*')
        reject(lexer, "a comment is never closed");
    else if (*start)
        read_symbol(lexer);
}
