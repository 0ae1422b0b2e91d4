/* dag_job.c: a DAG's own job. Its files are its owner's, so it is the engine that reads them: see
 * dagman/takeover.h. */
#include "base/file.h"
#include "base/words.h"
#include "classad/eval.h"
#include "import/jobs.h"

#define ENGINE "condor_dagman"

static void set_words(struct classad *job, attr_id attr, const struct strings *words)
{
    AUTO_BUFFER struct buffer text = {0};
    words_print_quoted(words, &text);
    classad_set_string(job, attr, buffer_text(&text));
}

/* The option names the program for sub-DAGs. */
static void name_our_engine(struct classad *job, bool is_wrapped)
{
    AUTO_FREE char *program = path_beside_program(ENGINE);
    if (!is_wrapped)
        classad_set_string(job, ATTR("Cmd"), program);
    AUTO_STRINGS struct strings words = {0};
    const char *quoted = classad_get_string(job, ATTR("Arguments"), NULL);
    if (!quoted)
        words_parse_plain(classad_get_string(job, ATTR("Args"), ""), &words);
    else if (!words_parse_quoted(quoted, &words, &(struct error){0}))
        return;
    for (size_t i = 1; i < words.count; i++) {
        if (text_equal_nocase(words.items[i - 1], "-dagman") &&
            text_equal(basename(words.items[i]), ENGINE)) {
            free(words.items[i]);
            words.items[i] = xstrdup(program);
        }
    }
    set_words(job, ATTR("Arguments"), &words);
}

static bool names_pool(const char *variable)
{
    return text_after(variable, "CONDOR_CONFIG=") || text_after(variable, "KUNTUR_PERSONAL_DIR=");
}

/* This process has exported its configuration. */
static void name_our_pool(struct classad *job)
{
    AUTO_STRINGS struct strings old = {0}, new = {0};
    struct error ignored;
    const char *quoted = classad_get_string(job, ATTR("Environment"), NULL);
    if (!(quoted ? environment_parse_quoted(quoted, &old, &ignored)
                 : environment_parse_plain(classad_get_string(job, ATTR("Env"), ""), &old, &ignored)))
        return;
    VEC_FOREACH (variable, &old)
        if (!names_pool(*variable) && !text_after_nocase(*variable, "_CONDOR_SCHEDD_"))
            strings_add(&new, *variable);
    for (char **variable = environ; *variable; variable++)
        if (names_pool(*variable))
            strings_add(&new, *variable);
    set_words(job, ATTR("Environment"), &new);
}

bool import_dag_job(const struct old_cluster *cluster, struct job_id id, struct classad *job)
{
    if (classad_get_int(job, ATTR("JobUniverse"), 0) != UNIVERSE_SCHEDULER)
        return false;
    const char *program = classad_get_string(job, ATTR("Cmd"), "");
    bool is_wrapped = !text_equal(basename(program), ENGINE);
    if (is_wrapped && !classad_has(job, ATTR("DAG_NodesTotal")))
        return false;
    if (is_wrapped)
        findings_add_job(&cluster->import->notes, id, "see that '%s' starts Kuntur's " ENGINE, program);
    name_our_engine(job, is_wrapped);
    name_our_pool(job);
    if (classad_has(job, ATTR("JobStartDate")) || classad_has(job, ATTR("DAG_NodesTotal")))
        classad_set_bool(job, ATTR("DAG_TakenOver"), true);
    return true;
}
