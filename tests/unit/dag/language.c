/* What DAG files mean. A text is divided at '~' into the files "0", "1" and so on, in any directory. */
#include "unit/unit.h"

#include "base/file.h"
#include "config/source.h"
#include "dag/parse.h"

#define AUTO_DAG CLEANUP(dag_free) struct dag *

static struct strings parts, warnings;
static struct error failure;
static struct buffer printed;

static bool read_part(struct source *source, const char *path, struct error *err)
{
    int64_t number = 0;
    if (!text_to_int(basename(path), &number) || (size_t)number >= parts.count)
        return error_set(err, ERROR_NOT_FOUND, "there is no '%s'", path);
    return source_from_text(source, path, (struct bytes){parts.items[number], strlen(parts.items[number])},
                            err);
}

static const struct dag_files *prepare(struct dag_files *files, const char *text)
{
    static char *first[] = {"0"};
    static const struct strings only_first = {first, 1, 0};
    strings_release(&parts);
    strings_release(&warnings);
    strings_split(&parts, text, "~");
    files->paths = files->paths ? files->paths : &only_first;
    files->read = read_part;
    return files;
}

static struct dag *parse_with(struct dag_files files, const char *text)
{
    struct dag *dag = dag_parse(prepare(&files, text), &warnings, &failure);
    if (!dag)
        fail_msg("%s", failure.text);
    return dag;
}

static struct dag *parse(const char *text)
{
    return parse_with((struct dag_files){0}, text);
}

static void refuses(const char *text, const char *start)
{
    assert_null(dag_parse(prepare(&(struct dag_files){.strictness = 1}, text), &warnings, &failure));
    if (!text_after(failure.text, start))
        fail_msg("'%s' does not start with '%s'", failure.text, start);
}

static const struct dag_node *node(const struct dag *dag, const char *name)
{
    const struct dag_node *found = dag_find(dag, name);
    assert_non_null(found);
    return found;
}

static const char *parents(const struct dag *dag, const char *name)
{
    buffer_release(&printed);
    assert_true(dag_print_parents(dag, dag_index(dag, node(dag, name)), 1000, &printed));
    return buffer_text(&printed);
}

static void print_var(const struct dag_var *var, void *context)
{
    buffer_printf(context, "%s%c%s;", var->name, "=<>"[var->place], var -> value);
}

static const char *vars(const struct dag *dag, const char *name)
{
    buffer_release(&printed);
    dag_visit_vars(node(dag, name), print_var, &printed);
    return buffer_text(&printed);
}

static void nodes_may_be_named_before_they_are_defined(void **state)
{
    AUTO_DAG dag = parse("parent A A B\\\n# no\n\nchild C\nweak PARENT A CHILD C\n// no\nINCLUDE 1\nDONE B\n"
                         "Job A \"a b.sub\" noop DIR 'x y'\nFINAL F f\nPROVISIONER P p\n"
                         "~NODE B b\nSUBDAG external C c.dag DONE");
    assert_string_equal(parents(dag, "C"), "A,B");
    assert_false(dag_print_parents(dag, dag_index(dag, node(dag, "C")), 2, &printed));
    assert_true(!dag->dependencies.items[0].is_weak && dag->dependencies.items[1].is_weak);
    assert_string_equal(node(dag, "A")->description->file, "a b.sub");
    assert_string_equal(node(dag, "A")->directory, "x y");
    assert_true(node(dag, "A")->is_noop && node(dag, "B")->is_done && node(dag, "C")->is_done);
    assert_int_equal(node(dag, "C")->kind, NODE_SUBDAG);
    assert_true(dag->final == node(dag, "F") && dag->provisioner == node(dag, "P"));
}

static void descriptions_keep_their_lines(void **state)
{
    AUTO_DAG dag = parse(
        "JOB A {\n a = 1\n // no\n JOB = 2\n} NOOP\nJOB B d\nSPLICE S 1\nSUBMIT_DESCRIPTION d @=x\n}\n@x\n"
        "SUBMIT-DESCRIPTION e {\nouter\n}~JOB A d\nJOB B e\nSUBMIT-DESCRIPTION e {\ninner\n}");
    assert_string_equal(node(dag, "A")->description->text, "a = 1\n\nJOB = 2\n");
    assert_int_equal(node(dag, "A")->description->line, 2);
    assert_true(node(dag, "A")->is_noop);
    assert_string_equal(node(dag, "B")->description->text, "}\n");
    assert_ptr_equal(node(dag, "S+A")->description, node(dag, "B")->description);
    assert_string_equal(node(dag, "S+B")->description->text, "inner\n");
}

static void the_last_line_wins(void **state)
{
    AUTO_DAG dag = parse(
        "JOB A a\nJOB B a\nFINAL F a\nSERVICE V a\nSPLICE S 1\n"
        "RETRY A 1 UNLESS-EXIT 4\nRETRY all_nodes 2\nRETRY B 3 unless_exit -9\n"
        "VARS A n=\"a\" m=1\nVARS ALL_NODES APPEND N=\"all\"\nVARS B PREPEND n = 'b' +x=\"\\\"\\\\\" e=\"\"\n"
        "SCRIPT PRE ALL_NODES pre  $NODE\nSCRIPT DEFER 4 5 DEBUG log STDERR POST F post\n"
        "ABORT-DAG-ON ALL_NODES 3 RETURN 0\nTOLERANCE A 10 % WAIT\nPRIORITY B -2\nPRE-SKIP A 7~JOB A a");
    const struct dag_node *a = node(dag, "A"), *b = node(dag, "B"), *final = dag->final;
    assert_true(a->retries == 2 && !a->has_unless_exit && b->retries == 3 && b->unless_exit == -9);
    assert_true(!final->retries && !node(dag, "V")->retries && !node(dag, "S+A")->retries);
    assert_string_equal(vars(dag, "A"), "m=1;N>all;");
    assert_string_equal(vars(dag, "B"), "n<b;My.x<\"\\;e<;");
    assert_string_equal(vars(dag, "F"), "");
    assert_string_equal(b->scripts[SCRIPT_PRE]->command, "pre  $NODE");
    const struct dag_script *post = final->scripts[SCRIPT_POST];
    assert_true(post->defers && post->defer_status == 4 && post->defer_seconds == 5);
    assert_true(post->debugs_error && !post->debugs_output && !final->scripts[SCRIPT_PRE]);
    assert_true(b->aborts && b->abort_on == 3 && b->has_abort_return && !final->aborts);
    assert_true(a->tolerance == 10 && a->tolerance_is_percent && a->on_failed_jobs == FAILED_JOBS_AWAIT_REST);
    assert_true(b->tolerance == -1 && b->priority == -2 && a->pre_skip == 7);
    assert_int_equal(warnings.count, 0);
}

static void splices_stand_for_their_ends(void **state)
{
    AUTO_DAG dag = parse(
        "JOB X x\nJOB Y x\nJOB Z x\nSPLICE S 1 DIR s\nPARENT X CHILD S\nPARENT S CHILD Y\nPARENT S CHILD Z\n"
        "MAXJOBS S+T+own 3\nMAXJOBS +all 4"
        "~SPLICE T 2 DIR t\nSPLICE U 2\nPARENT T CHILD U"
        "~JOB A a DIR /abs\nJOB B a DIR b\nJOB C a\nPARENT A CHILD B\n"
        "CATEGORY A own\nCATEGORY B +all\nMAXJOBS own 1\nMAXJOBS +all 1");
    assert_string_equal(parents(dag, "S+T+C"), "X");
    assert_string_equal(parents(dag, "S+T+B"), "S+T+A");
    assert_string_equal(parents(dag, "S+U+A"), "S+T+B,S+T+C");
    assert_string_equal(parents(dag, "Z"), "S+U+B,S+U+C");
    assert_int_equal(dag_holds_up(dag, dag_index(dag, node(dag, "S+U+C"))).count, 1);
    assert_string_equal(node(dag, "S+T+A")->directory, "/abs");
    assert_string_equal(node(dag, "S+T+B")->directory, "s/t/b");
    assert_int_equal(node(dag, "S+T+A")->category->max_nodes, 3);
    assert_int_equal(node(dag, "S+U+A")->category->max_nodes, 1);
    assert_ptr_equal(node(dag, "S+T+B")->category, node(dag, "S+U+B")->category);
    assert_int_equal(node(dag, "S+U+B")->category->max_nodes, 4);
}

static void pins_join_splices(void **state)
{
    AUTO_DAG dag = parse("CONNECT S T\nSPLICE S 1\nSPLICE T 1~JOB A a\nJOB B a\n"
                         "PIN_OUT B 1\nPIN_OUT A 2\nPIN_OUT B 2\nPIN_IN A 1\nPIN_IN B 2");
    assert_string_equal(parents(dag, "T+A"), "S+B");
    assert_string_equal(parents(dag, "T+B"), "S+A,S+B");
    refuses("SPLICE S 1\nSPLICE T 1\nCONNECT S T~JOB A a\nPIN_OUT A 2",
            "0:3: the splice 'S' has no PIN_OUT 1");
    refuses("SPLICE S 1\nSPLICE T 1\nCONNECT S T~JOB A a\nJOB B a\nPIN_OUT A 1\nPIN_IN A 1",
            "0:3: node 'T+B' would have no parent");
}

static void several_files_run_as_one(void **state)
{
    struct dag_files files = {&(struct strings){(char *[]){"p/0", "q/1"}, 2, 0}, .use_dag_dir = true,
                              .munges_names = true};
    const char *text =
        "JOB A a\nRETRY ALL_NODES 1\nSAVE_POINT_FILE A\nENV SET A=1;B=2\nNODE_STATUS_FILE s\nDOT d UPDATE"
        "~JOB A a\nSPLICE S r/2\nSAVE_POINT_FILE A ./f\nCONFIG /c\nENV GET X, Y\nSET_JOB_ATTR a=\"b c\""
        "~JOB A a\nCONFIG ignored";
    AUTO_DAG dag = parse_with(files, text);
    assert_true(node(dag, "0.A")->retries == 1 && node(dag, "1.A")->retries == 0);
    assert_string_equal(node(dag, "1.S+1.A")->directory, "q/r");
    assert_string_equal(node(dag, "0.A")->save_point, "p/save_files/A-0.save");
    assert_string_equal(node(dag, "1.A")->save_point, "q/./f");
    assert_true(dag->status_file.least_seconds == 60 && dag->dot_file.updates && dag->dot_file.overwrites);
    assert_string_equal(warnings.items[0], "q/r/2:2: CONFIG does nothing in a splice");

    struct dag_preamble preamble = {0};
    assert_true(dag_read_preamble(prepare(&files, text), &preamble, &failure));
    assert_string_equal(preamble.config_file, "/c");
    assert_string_equal(preamble.environment.items[1], "B=2");
    assert_string_equal(preamble.imported_names.items[1], "Y");
    assert_string_equal(preamble.job_attrs.items[0], "a = \"b c\"");
    dag_preamble_release(&preamble);
}

static void rescue_files_mark_nodes(void **state)
{
    AUTO_DAG dag = parse("JOB A a\nSPLICE S 1\nRETRY A 5 UNLESS-EXIT 2~JOB B a");
    char path[] = "/tmp/rescue-XXXXXX";
    AUTO_FD int fd = mkstemp(path);
    const char *text = "# saved\nDONE S+B\nRETRY A 3\nDONE gone\nDONE _condor_join_node1\n";
    assert_true(fd_write_all(fd, text, strlen(text)) && dag_apply_rescue(dag, path, &warnings, &failure));
    assert_true(node(dag, "S+B")->is_done && node(dag, "A")->retries == 3 &&
                node(dag, "A")->unless_exit == 2);
    assert_int_equal(warnings.count, 1);
    assert_true(fd_write_all(fd, "JOB C c", 7) && !dag_apply_rescue(dag, path, &warnings, &failure));
    assert_contains(failure.text, ":6: a rescue or save file has only");
    assert_int_equal(unlink(path), 0);
}

static void faults_are_placed_and_explained(void **state)
{
    static const char *const cases[][2] = {
        {"JOB A a\nPARNET A CHILD B", "0:2: unknown keyword 'PARNET': did you mean PARENT?"},
        {"JOB align a\nRETRY Allign 1", "0:2: unknown node 'Allign': did you mean 'align'?"},
        {"JOB A a\nINCLUDE 1~JOB A a", "1:1: the name 'A' is already defined at 0:1"},
        {"SPLICE A 1\nJOB A a~JOB B a", "0:2: the name 'A' is already defined at 0:1"},
        {"JOB child a", "0:1: 'child' is a reserved word"},
        {"JOB a+b a", "0:1: the name 'a+b' has a '+'"},
        {"JOB A", "0:1: the submit file is missing; the form is: JOB name"},
        {"JOB A a # note", "0:1: a comment must have a line of its own"},
        {"JOB A {\nqueue", "0:1: the inline description is not closed"},
        {"JOB A a\nVARS A x=\"1", "0:2: a double quote is not closed"},
        {"JOB A a\nVARS A x=1 2", "0:2: '=' must follow '2'"},
        {"JOB A a\nVARS A Queue_x=1", "0:2: a variable's name cannot begin with 'queue'"},
        {"JOB A a\nRETRY A -1", "0:2: the number of retries must be at least 0"},
        {"JOB A a\nPARENT A", "0:2: CHILD is missing"},
        {"JOB A a\nDONE ALL_NODES", "0:2: DONE cannot be used with ALL_NODES"},
        {"JOB A a\nFINAL F a\nPARENT A CHILD F", "0:3: PARENT cannot name 'F', which is a FINAL node"},
        {"FINAL F a\nFINAL G a", "0:2: a DAG can have only one FINAL node"},
        {"FINAL F a DONE", "0:1: a FINAL node cannot be DONE"},
        {"SPLICE S 1~FINAL F a", "1:1: a splice cannot have a FINAL node"},
        {"SPLICE S 1\nRETRY S 1~JOB A a", "0:2: 'S' is a splice"},
        {"SPLICE S 1\nRETRY S+A 1~JOB A a", "0:2: node 'S+A' is inside a splice"},
        {"SPLICE S 1~INCLUDE 0", "1:1: '0' includes or splices itself"},
        {"INCLUDE 7", "0:1: there is no '7'"},
        {"CONFIG /a\nCONFIG /b", "0:2: a DAG can have only one CONFIG file"},
        {"JOB A\xc2\xa0x", "0:1: a no-break space in this line"},
        {"REJECT", "0:1: the DAG is marked REJECT"},
        {"JOB A a\nPARENT A CHILD A", "0:2: this dependency closes a cycle, A -> A:"},
        {"JOB D a\nJOB A a\nJOB B a\nJOB C a\nPARENT A CHILD B\nPARENT B CHILD C D\nPARENT C CHILD A",
         "0:7: this dependency closes a cycle, A -> B -> C -> A:"},
        {"JOB A a\nJOB B a\nSPLICE S 1\nPARENT B CHILD S\nPARENT S CHILD A\nPARENT A CHILD S~JOB X a\nJOB Y "
         "a",
         "0:6: this dependency closes a cycle, S+X -> A -> S+X:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuses(cases[i][0], cases[i][1]);
}

static void limits_are_kept(void **state)
{
    AUTO_BUFFER struct buffer doubling = {0};
    AUTO_BUFFER struct buffer deep = {0};
    for (int i = 1; i <= DAG_MAX_NESTING + 1; i++) {
        buffer_printf(&doubling, i < 60 ? "SPLICE a %d\nSPLICE b %d~" : "# %d %d~", i, i);
        buffer_printf(&deep, "INCLUDE %d~", i);
    }
    AUTO_FREE char *long_name = xasprintf("JOB %0*d a", DAG_MAX_NAME_BYTES + 1, 0);
    const char *texts[] = {buffer_text(&doubling), buffer_text(&deep), long_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        refuses(texts[i], "");
        assert_int_equal(failure.kind, ERROR_LIMIT);
    }
}

static void assert_same_side(struct dag_indexes a, struct dag_indexes b)
{
    assert_int_equal(a.count, b.count);
    assert_memory_equal(a.items, b.items, a.count * sizeof *a.items);
}

static char *random_dag(unsigned seed)
{
    static const char *const endings[] = {"", " NOOP", " DONE", " NOOP DONE"};
    struct buffer text = {0};
    int count = 2 + (int)seed;
    for (int i = 0; i < count; i++)
        buffer_printf(&text, "%s n%d f%s\n", rand_r(&seed) % 4 ? "JOB" : "SUBDAG EXTERNAL", i,
                      endings[rand_r(&seed) % 4]);
    for (int lines = rand_r(&seed) % 40; lines; lines--) {
        int cut = 1 + rand_r(&seed) % MAX(count - 1, 1);
        buffer_add_text(&text, rand_r(&seed) % 3 ? "PARENT" : "WEAK PARENT");
        for (int left = 1 + rand_r(&seed) % 4; left; left--)
            buffer_printf(&text, " n%d", rand_r(&seed) % cut);
        buffer_add_text(&text, " CHILD");
        for (int left = 1 + rand_r(&seed) % 4; left; left--)
            buffer_printf(&text, " n%d", cut + rand_r(&seed) % (count - cut));
        buffer_add_char(&text, '\n');
    }
    buffer_add_text(&text, "FINAL f f\nSERVICE s f\nPROVISIONER p f");
    return buffer_take(&text);
}

static void shapes_round_trip(void **state)
{
    for (unsigned seed = 0; seed < 200; seed++) {
        AUTO_FREE char *text = random_dag(seed);
        AUTO_DAG dag = parse(text);
        AUTO_BUFFER struct buffer shape = {0};
        dag_encode_shape(dag, &shape);
        assert_null(dag_decode_shape((struct bytes){shape.data, (seed * 7919) % shape.size}, &failure));
        AUTO_DAG copy = dag_decode_shape(buffer_bytes(&shape), &failure);
        assert_non_null(copy);
        assert_true(copy->nodes.count == dag->nodes.count && copy->final == node(copy, "f"));
        VEC_FOREACH (original, &dag->nodes) {
            const struct dag_node *twin = node(copy, original->name);
            assert_int_equal(dag_index(copy, twin), dag_index(dag, original));
            assert_true(twin->kind == original->kind && twin->is_noop == original->is_noop &&
                        twin->is_done == original->is_done);
        }
        assert_int_equal(copy->dependencies.count, dag->dependencies.count);
        for (size_t i = 0; i < dag->dependencies.count; i++) {
            const struct dag_dependency *a = &dag->dependencies.items[i], *b = &copy->dependencies.items[i];
            assert_same_side(a->parents, b->parents);
            assert_same_side(a->children, b->children);
            assert_int_equal(a->is_weak, b->is_weak);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_may_be_named_before_they_are_defined),
        cmocka_unit_test(descriptions_keep_their_lines),
        cmocka_unit_test(the_last_line_wins),
        cmocka_unit_test(splices_stand_for_their_ends),
        cmocka_unit_test(pins_join_splices),
        cmocka_unit_test(several_files_run_as_one),
        cmocka_unit_test(rescue_files_mark_nodes),
        cmocka_unit_test(faults_are_placed_and_explained),
        cmocka_unit_test(limits_are_kept),
        cmocka_unit_test(shapes_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
