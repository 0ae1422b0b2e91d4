/* Splits the text of an expression into tokens. */
#include "classad/lexer.h"

#include <limits.h>

#include "base/text.h"
#include "classad/decimal.h"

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

static inline const struct word *find_word(const char *text, size_t length)
{
#pragma GCC unroll 6
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].text[0] == (*text | 0x20) && words[i].length == length &&
            strncasecmp(words[i].text, text, length) == 0)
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
    static const bool is_in_name[UCHAR_MAX + 1] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['_'] = true, ['a' ... 'z'] = true};
    while (is_in_name[(unsigned char)*text])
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

/* Remembered for the names that a process meets first. Letter case makes no difference. */
bool is_plain_attr(attr_id attr)
{
    static atomic_bool known[8192];
    uint32_t key = attr_key(attr);
    if (key < COUNT_OF(known) && atomic_load_explicit(&known[key], memory_order_relaxed))
        return true;
    bool is_plain = is_plain_name(attr_name(attr));
    if (key < COUNT_OF(known))
        atomic_store_explicit(&known[key], is_plain, memory_order_relaxed);
    return is_plain;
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

/* Counts towards the sign, since the lowest integer has no opposite. */
static void give_integer(struct lexer *lexer, const char *start, const char *end)
{
    int64_t integer = 0, sign = *start == '-' ? -1 : 1;
    bool overflows = false;
    for (start += sign < 0; start < end && !overflows; start++)
        overflows = __builtin_mul_overflow(integer, 10, &integer) ||
                    __builtin_add_overflow(integer, sign * (*start - '0'), &integer);
    if (overflows)
        reject(lexer, "an integer must fit in 64 bits");
    else
        give_constant(lexer, int_value(integer));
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

    if (!is_digit(end[-1]))
        reject(lexer, "a number needs digits after its point or its E");
    else if (end != whole_end)
        give_constant(lexer, real_value(decimal_read(start, end)));
    else if (start[0] == '0' && end > start + 1)
        reject(lexer, "an integer cannot start with 0");
    else
        give_integer(lexer, start, end);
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

/* The longest operator that the text starts with, but for "?:". */
static enum op operator_at(const char *text)
{
    static const uint8_t alone[UCHAR_MAX + 1] = {
        ['|'] = OP_BIT_OR, ['^'] = OP_BIT_XOR, ['&'] = OP_BIT_AND, ['<'] = OP_LESS,     ['>'] = OP_GREATER,
        ['+'] = OP_PLUS,   ['-'] = OP_MINUS,   ['*'] = OP_TIMES,   ['/'] = OP_DIVIDE,   ['%'] = OP_MODULUS,
        ['!'] = OP_NOT,    ['~'] = OP_BIT_NOT, ['.'] = OP_SELECT,  ['['] = OP_SUBSCRIPT};
    static const uint8_t doubled[UCHAR_MAX + 1] = {
        ['|'] = OP_OR, ['&'] = OP_AND, ['='] = OP_EQUAL, ['<'] = OP_SHIFT_LEFT, ['>'] = OP_SHIFT_RIGHT};
    static const uint8_t before_equals[UCHAR_MAX + 1] = {
        ['!'] = OP_NOT_EQUAL, ['<'] = OP_LESS_EQUAL, ['>'] = OP_GREATER_EQUAL};
    unsigned char first = (unsigned char)text[0];
    if (text[1] == text[0] && doubled[first])
        return first == '>' && text[2] == '>' ? OP_SHIFT_RIGHT_UNSIGNED : doubled[first];
    if (text[1] == '=' && before_equals[first])
        return before_equals[first];
    if (first == '=' && (text[1] == '?' || text[1] == '!') && text[2] == '=')
        return text[1] == '?' ? OP_IS : OP_ISNT;
    return alone[first];
}

static void read_symbol(struct lexer *lexer)
{
    static const bool is_mark[UCHAR_MAX + 1] = {
        ['('] = true, [')'] = true, [']'] = true, ['{'] = true, ['}'] = true,
        [','] = true, [';'] = true, [':'] = true, ['?'] = true, ['='] = true};
    const char *start = lexer->next++;
    enum op op = operator_at(start);
    if (op) {
        lexer->next = start + strlen(op_syntax[op].text);
        give_operator(lexer, op);
    } else if (*start == '?' && *skip_spaces(start + 1) == ':') {
        lexer->next = skip_spaces(start + 1) + 1;
        give_operator(lexer, OP_ELVIS);
    } else if (is_mark[(unsigned char)*start]) {
        lexer->token.kind = TOKEN_MARK;
    } else {
        reject(lexer, "a character outside quotes is not part of the language");
    }
}

static bool ends_operand(const struct token *token)
{
    return token->kind == TOKEN_CONSTANT || token->kind == TOKEN_NAME ||
           (token->kind == TOKEN_MARK && strchr(")]}", *token->start));
}

void lexer_advance(struct lexer *lexer)
{
    const char *start = skip_spaces(lexer->next);
    if (*start == '/')
        start = skip_blanks(start);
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
