/* The functions of the macro language: $INT(...), $ENV(...), $Fnx(...) and the rest. */
#include <assert.h>
#include <ctype.h>
#include <stdio.h>

#include "base/file.h"
#include "base/random.h"
#include "classad/print.h"
#include "config/expansion.h"

struct call {
    struct expansion *expansion;
    const char *function; /* its name */
    char *rest;           /* the arguments not yet taken, or NULL */
    struct buffer *out;
};

/* NULL if none is left. */
static char *take_argument(struct call *call)
{
    char *argument = strsep(&call->rest, ",");
    return argument ? text_trim(argument) : NULL;
}

/* An argument stands for the macro that it names, or else for itself. */
static bool resolve(struct call *call, const char *argument, struct buffer *text)
{
    buffer_add_text(text, "");
    if (macros_raw(call->expansion->macros, argument))
        return expansion_add_name(call->expansion, argument, text);
    buffer_add_text(text, argument);
    return true;
}

struct evaluated {
    struct buffer text;
    struct expr *expr; /* NULL if the text is a plain integer, or no expression */
    struct value value;
};

static void evaluated_release(struct evaluated *evaluated)
{
    buffer_release(&evaluated->text);
    expr_unref(evaluated->expr);
}
#define AUTO_EVALUATED __attribute__((cleanup(evaluated_release)))

/* Text that does not parse has the value "error". */
static bool evaluate(struct call *call, const char *argument, struct evaluated *result)
{
    if (!resolve(call, argument, &result->text))
        return false;
    result->value.type = VALUE_INT;
    if (text_to_int(result->text.data, &result->value.integer))
        return true;
    result->value.type = VALUE_ERROR;
    result->expr = expr_parse(result->text.data, CLASSAD_OLD, call->expansion->err);
    if (result->expr) {
        struct evaluator *evaluator = macros_evaluator(call->expansion->macros);
        result->value = eval_expr(evaluator, result->expr, macros_scope(call->expansion->macros)->ad, NULL);
        call->expansion->varies |= evaluator_was_volatile(evaluator);
    }
    return true;
}

static bool take_number(struct call *call, struct value *number)
{
    const char *argument = take_argument(call);
    if (!argument)
        return expansion_fail(call->expansion, "$%s() needs another argument", call->function);
    AUTO_EVALUATED struct evaluated result = {0};
    if (!evaluate(call, argument, &result))
        return false;
    *number = result.value;
    if (number->type == VALUE_INT || number->type == VALUE_REAL || number->type == VALUE_BOOL)
        return true;
    return expansion_fail(call->expansion, "$%s() needs a number, and '%.200s' is not one", call->function,
                          result.text.data);
}

static bool take_integer(struct call *call, int64_t *integer)
{
    struct value number = {0};
    if (!take_number(call, &number))
        return false;
    *integer = value_to_int(number, 0);
    return true;
}

/* Prints by the conversion that "*format" points at, and moves past it. The C library sees only what has been
 * checked against the value's type. */
static bool add_conversion(struct call *call, const char **format, struct value value)
{
    const char *start = *format, *at = start + 1;
    at += strspn(at, value.type == VALUE_STRING ? "-" : "-+ #0");
    size_t width = strspn(at, "0123456789"), precision = 0;
    at += width;
    if (*at == '.') {
        precision = strspn(++at, "0123456789");
        at += precision;
    }
    int kept = (int)(at - start);
    at += strspn(at, "hlLjz");
    if (!*at || width > 3 || precision > 3 || !strchr(value.type == VALUE_STRING ? "s" : "diouxXeEfFgG", *at))
        return expansion_fail(call->expansion, "$%s() cannot print with the format '%.100s'", call->function,
                              start);
    *format = at + 1;

    bool whole = strchr("diouxX", *at);
    AUTO_FREE char *conversion = xasprintf("%.*s%s%c", kept, start, whole ? "ll" : "", *at);
    if (value.type == VALUE_STRING)
        buffer_printf(call->out, conversion, value.string);
    else if (whole)
        buffer_printf(call->out, conversion, (long long)value_to_int(value, 0));
    else
        buffer_printf(call->out, conversion, value_to_real(value, 0));
    return true;
}

/* The format is everything after the first comma. */
static bool add_formatted(struct call *call, struct value value, const char *otherwise)
{
    bool converted = false;
    for (const char *at = call->rest ? call->rest : otherwise; *at;) {
        if (*at != '%' || at[1] == '%') {
            buffer_add_char(call->out, *at);
            at += 1 + (*at == '%');
        } else if (converted) {
            return expansion_fail(call->expansion, "the format of $%s() may convert only one value",
                                  call->function);
        } else if (!(converted = add_conversion(call, &at, value))) {
            return false;
        }
    }
    return true;
}

static bool call_int(struct call *call)
{
    struct value value = {.type = VALUE_INT};
    if (!take_integer(call, &value.integer))
        return false;
    return add_formatted(call, value, "%d");
}

static bool call_real(struct call *call)
{
    struct value value = {0};
    size_t start = call->out->size;
    if (!take_number(call, &value) || !add_formatted(call, value, "%.16G"))
        return false;
    /* HTCondor does the same, and jobs' file names depend on it. */
    if (call->rest && !strchr(buffer_text(call->out) + start, '.'))
        buffer_add_text(call->out, ".0");
    return true;
}

static bool call_string(struct call *call)
{
    AUTO_EVALUATED struct evaluated result = {0};
    if (!evaluate(call, take_argument(call), &result))
        return false;
    if (result.value.type != VALUE_STRING)
        result.value = (struct value){.type = VALUE_STRING, .string = result.text.data};
    return add_formatted(call, result.value, "%s");
}

static bool call_eval(struct call *call)
{
    AUTO_EVALUATED struct evaluated result = {0};
    if (!evaluate(call, text_trim(call->rest), &result))
        return false;
    if (!result.expr && result.value.type == VALUE_ERROR)
        return expansion_fail(call->expansion, "$EVAL() needs an expression, and '%.200s' is not one",
                              result.text.data);
    if (result.value.type == VALUE_STRING)
        buffer_add_text(call->out, result.value.string);
    else
        value_print(result.value, CLASSAD_NEW, call->out);
    return true;
}

static bool call_env(struct call *call)
{
    if (macros_scope(call->expansion->macros)->is_sealed)
        return expansion_fail(call->expansion, "$ENV() cannot be used here, where there is no environment");
    const char *value = getenv(text_trim(strsep(&call->rest, ":")));
    if (value)
        return expansion_add_text(call->expansion, bytes_of_text(value), call->out);
    buffer_add_text(call->out, call->rest ? call->rest : "UNDEFINED");
    return true;
}

static bool call_substr(struct call *call)
{
    AUTO_BUFFER struct buffer text = {0};
    int64_t start = 0, length = INT64_MAX;
    if (!expansion_add_name(call->expansion, take_argument(call), &text) || !take_integer(call, &start) ||
        (call->rest && !take_integer(call, &length)))
        return false;
    struct bytes part = text_part(buffer_text(&text), start, length);
    buffer_add(call->out, part.data, part.size);
    return true;
}

/* The remaining arguments or, if there is only one and it names a macro, the list in that macro. */
static bool take_choices(struct call *call, struct strings *choices)
{
    AUTO_BUFFER struct buffer list = {0};
    if (call->rest && !resolve(call, text_trim(call->rest), &list))
        return false;
    call->rest = list.data;
    for (const char *choice; (choice = take_argument(call));)
        strings_add(choices, choice);
    return true;
}

static bool call_choice(struct call *call)
{
    int64_t index = 0;
    AUTO_STRINGS struct strings choices = {0};
    if (!take_integer(call, &index) || !take_choices(call, &choices))
        return false;
    if (index < 0 || (uint64_t)index >= choices.count)
        return expansion_fail(call->expansion, "$CHOICE() has no item %lld: it has %zu, numbered from 0",
                              (long long)index, choices.count);
    buffer_add_text(call->out, choices.items[index]);
    return true;
}

static uint64_t draw(struct call *call, uint64_t highest)
{
    call->expansion->varies = true;
    return highest < UINT64_MAX ? random_u64() % (highest + 1) : random_u64();
}

static bool call_random_choice(struct call *call)
{
    AUTO_STRINGS struct strings choices = {0};
    if (!take_choices(call, &choices))
        return false;
    assert(choices.count); /* even "()" holds one argument, which is empty */
    buffer_add_text(call->out, choices.items[draw(call, choices.count - 1)]);
    return true;
}

static bool call_random_integer(struct call *call)
{
    int64_t low = 0, high = 0, step = 1;
    if (!take_integer(call, &low) || !take_integer(call, &high) || (call->rest && !take_integer(call, &step)))
        return false;
    if (low > high || step < 1)
        return expansion_fail(
            call->expansion,
            "$RANDOM_INTEGER() takes the lowest value, the highest, and a step of 1 or more");
    uint64_t steps = draw(call, ((uint64_t)high - (uint64_t)low) / (uint64_t)step);
    buffer_add_int(call->out, (int64_t)((uint64_t)low + steps * (uint64_t)step));
    return true;
}

/* The path that an argument stands for, without the quotes around it. The caller owns the result. */
static char *resolve_path(struct call *call, const char *argument)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!resolve(call, argument, &text))
        return NULL;
    bool quoted = text.size >= 2 && strchr("\"'", text.data[0]) && text.data[text.size - 1] == text.data[0];
    return quoted ? xstrndup(text.data + 1, text.size - 2) : buffer_take(&text);
}

static size_t count_letter(const char *letters, char letter)
{
    size_t count = 0;
    for (; *letters; letters++)
        count += tolower((unsigned char)*letters) == letter;
    return count;
}

/* The directory, name and extension, as far as the letters of $F ask for them. */
static void add_path_parts(const char *path, const char *letters, struct buffer *out)
{
    size_t levels = count_letter(letters, 'd');
    bool name = count_letter(letters, 'n'), extension = count_letter(letters, 'x');
    bool bare = count_letter(letters, 'b'), directory = levels || count_letter(letters, 'p');
    if (!directory && !name && !extension) {
        buffer_add_text(out, path);
        return;
    }
    const char *file = basename(path), *dot = strrchr(file, '.');
    if (!dot || dot == file)
        dot = strchr(file, '\0');
    if (directory) {
        const char *start = levels ? file : path;
        for (; levels && start > path + 1; levels--) {
            const char *slash = memrchr(path, '/', (size_t)(start - 1 - path));
            start = slash ? slash + 1 : path;
        }
        buffer_add(out, start, (size_t)(file - start) - (bare && !name && !extension && file > start));
    }
    if (name)
        buffer_add(out, file, (size_t)(dot - file));
    if (extension)
        buffer_add_text(out, dot + (bare && !name && *dot));
}

static void replace_char(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text++ = to;
}

static bool add_path(struct call *call, const char *letters)
{
    AUTO_FREE char *given = resolve_path(call, text_trim(call->rest));
    if (!given)
        return false;
    if (count_letter(letters, 'u'))
        replace_char(given, '\\', '/');
    const struct macro_scope *scope = macros_scope(call->expansion->macros);
    bool full = count_letter(letters, 'f') && !scope->no_working_directory;
    AUTO_FREE char *directory = !full              ? xstrdup("")
                                : scope->directory ? xstrdup(scope->directory)
                                                   : getcwd(NULL, 0);
    if (!directory)
        return error_from_errno(call->expansion->err, "cannot find the working directory");
    const char *below = full ? text_after(given, "./") : NULL;
    AUTO_FREE char *path = path_join(directory, below ? below : given);

    const char *quote = !count_letter(letters, 'q') ? "" : count_letter(letters, 'a') ? "'" : "\"";
    buffer_add_text(call->out, quote);
    size_t start = call->out->size;
    add_path_parts(path, letters, call->out);
    if (count_letter(letters, 'w'))
        replace_char(call->out->data + start, '/', '\\');
    buffer_add_text(call->out, quote);
    return true;
}

static bool call_dirname(struct call *call)
{
    return add_path(call, "p");
}

static bool call_basename(struct call *call)
{
    AUTO_FREE char *path = resolve_path(call, take_argument(call));
    if (!path)
        return false;
    const char *file = basename(path), *suffix = call->rest ? text_trim(call->rest) : "";
    size_t length = strlen(file), cut = strlen(suffix);
    buffer_add(call->out, file,
               cut <= length && text_equal_nocase(file + length - cut, suffix) ? length - cut : length);
    return true;
}

static const struct function {
    const char *name;
    bool (*run)(struct call *call);
} functions[] = {
    {"BASENAME", call_basename},
    {"CHOICE", call_choice},
    {"DIRNAME", call_dirname},
    {"ENV", call_env},
    {"EVAL", call_eval},
    {"INT", call_int},
    {"RANDOM_CHOICE", call_random_choice},
    {"RANDOM_INTEGER", call_random_integer},
    {"REAL", call_real},
    {"STRING", call_string},
    {"SUBSTR", call_substr},
};

static const struct function *find_function(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strncmp(functions[i].name, name.data, name.size) == 0 && !functions[i].name[name.size])
            return &functions[i];
    return NULL;
}

bool macro_function_exists(struct bytes name)
{
    return find_function(name) ||
           (*name.data == 'F' && strspn(name.data, "abdfnpquwxABDFNPQUWX") == name.size);
}

bool macro_function_call(struct expansion *expansion, struct bytes name, char *arguments, struct buffer *out)
{
    AUTO_FREE char *spelled = xstrndup(name.data, name.size);
    struct call call = {expansion, spelled, arguments, out};
    const struct function *function = find_function(name);
    return function ? function->run(&call) : add_path(&call, spelled + 1);
}
