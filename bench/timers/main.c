/* Times one task of bench/classads on Kuntur's library. htcondor.cpp does the same on HTCondor's.
 *
 * The arguments are the task, its input, and a file of ads to evaluate against. The output is the CPU seconds
 * of the quickest pass on a line, and then the answers.
 */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"
#include "classad/reader.h"

enum {
    PASSES = 5,
    LARGEST_INPUT = 1 << 30,
};

struct ads {
    struct classad **items;
    size_t count, capacity;
};

static struct {
    struct buffer text;
    enum classad_format format;
    VEC(const char *) lines;
    VEC(struct expr *) exprs;
    struct ads jobs, ads;
    struct evaluator *evaluator;
    struct buffer out;
    bool answering; /* in the last pass, which is not timed */
    struct error err;
} bench;

static void need(bool ok)
{
    if (ok)
        return;
    (void)fprintf(stderr, "%s\n", bench.err.text);
    _exit(1);
}

static bool keep_ad(struct classad *ad, void *context)
{
    VEC_PUSH((struct ads *)context, classad_ref(ad));
    return true;
}

static void read_ads(const char *path, struct ads *ads)
{
    AUTO_BUFFER struct buffer text = {0};
    need(file_read(path, LARGEST_INPUT, &text, &bench.err) &&
         classad_read_all(buffer_bytes(&text), CLASSAD_FORMAT_NEW, path, keep_ad, ads, &bench.err));
}

static void read_exprs(void)
{
    char *rest = bench.text.data;
    for (const char *line = NULL; (line = strsep(&rest, "\n")) && *line;) {
        struct expr *expr = expr_parse(line, CLASSAD_NEW, &bench.err);
        need(expr != NULL);
        VEC_PUSH(&bench.lines, line);
        VEC_PUSH(&bench.exprs, expr);
    }
}

static void end_answer(void)
{
    if (bench.answering)
        buffer_add_char(&bench.out, '\f');
    else
        buffer_truncate(&bench.out, 0);
}

static bool answer_with_ad(struct classad *ad, void *context)
{
    (void)context;
    if (bench.answering)
        classad_print_new(ad, &bench.out);
    end_answer();
    return true;
}

static void parse_ads(void)
{
    need(classad_read_all(buffer_bytes(&bench.text), bench.format, "ads", answer_with_ad, NULL, &bench.err));
}

static void print_ads(void)
{
    VEC_FOREACH (ad, &bench.ads) {
        if (bench.format == CLASSAD_FORMAT_NEW)
            classad_print_new(*ad, &bench.out);
        else
            classad_listing_add(&(struct classad_listing){.format = bench.format, .count = 1}, *ad, NULL,
                                &bench.out);
        end_answer();
    }
}

static void parse_exprs(void)
{
    VEC_FOREACH (line, &bench.lines) {
        AUTO_EXPR struct expr *expr = expr_parse(*line, CLASSAD_NEW, &bench.err);
        if (bench.answering)
            expr_print(expr, CLASSAD_NEW, &bench.out);
        end_answer();
    }
}

static void print_exprs(void)
{
    VEC_FOREACH (expr, &bench.exprs) {
        expr_print(*expr, CLASSAD_NEW, &bench.out);
        end_answer();
    }
}

static void evaluate(void)
{
    VEC_FOREACH (expr, &bench.exprs) {
        VEC_FOREACH (ad, &bench.ads) {
            struct value value = eval_expr(bench.evaluator, *expr, *ad, NULL);
            if (bench.answering) {
                value_print(value, CLASSAD_NEW, &bench.out);
                end_answer();
            }
        }
    }
}

static void match(void)
{
    VEC_FOREACH (job, &bench.jobs) {
        VEC_FOREACH (ad, &bench.ads) {
            bool matches = eval_match(bench.evaluator, *job, *ad);
            double rank =
                matches ? value_to_real(eval_attr(bench.evaluator, ATTR("Rank"), *job, *ad), 0) : -1;
            if (bench.answering)
                buffer_printf(&bench.out, "%g\f", rank);
        }
    }
}

static const struct task {
    const char *name;
    void (*pass)(void);
    enum classad_format format;
} tasks[] = {
    {"parse-new", parse_ads, CLASSAD_FORMAT_NEW},
    {"parse-long", parse_ads, CLASSAD_FORMAT_LONG},
    {"parse-json", parse_ads, CLASSAD_FORMAT_JSON},
    {"print-new", print_ads, CLASSAD_FORMAT_NEW},
    {"print-long", print_ads, CLASSAD_FORMAT_LONG},
    {"print-json", print_ads, CLASSAD_FORMAT_JSON},
    {"print-xml", print_ads, CLASSAD_FORMAT_XML},
    {"parse-exprs", parse_exprs, 0},
    {"print-exprs", print_exprs, 0},
    {"evaluate", evaluate, 0},
    {"match", match, 0},
};

static void measure(const struct task *task)
{
    double best = INFINITY;
    for (int i = 0; i < PASSES; i++) {
        clock_t began = clock();
        task->pass();
        best = fmin(best, (double)(clock() - began) / CLOCKS_PER_SEC);
    }
    bench.answering = true;
    task->pass();
    printf("%g\n%s", best, buffer_text(&bench.out));
}

int main(int argc, char **argv)
{
    const struct task *task = NULL;
    for (size_t i = 0; argc == 4 && i < COUNT_OF(tasks); i++)
        if (text_equal(tasks[i].name, argv[1]))
            task = &tasks[i];
    if (!task) {
        (void)fputs("Usage: kuntur-classad-timer TASK INPUT ADS\n", stderr);
        return 2;
    }
    bench.format = task->format;
    bench.evaluator = evaluator_new();
    need(file_read(argv[2], LARGEST_INPUT, &bench.text, &bench.err));
    read_ads(argv[3], &bench.ads);
    if (task->pass == match)
        read_ads(argv[2], &bench.jobs);
    else if (task->pass != parse_ads && task->pass != print_ads)
        read_exprs();
    measure(task);
    return 0;
}
