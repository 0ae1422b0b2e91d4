/* The engine of the listings: formats, layouts, print-format files, sorting and tables. */
#include "unit/unit.h"

#include "cli/queue/batches.h"
#include "cli/view/print_format.h"
#include "cli/view/table.h"

static const char two_ads[] = "Name = \"slot10\"\nN = -42\nR = 2.5\nX = N * 2\nClusterId = 7\nProcId = 0\n\n"
                              "Name = \"slot2\"\nN = 123456\nClusterId = 7\nProcId = 11\n";

static void read_ads(const char *text, classad_visitor *visit, void *context)
{
    struct error err;
    assert_true(classad_read_all(bytes_of_text(text), CLASSAD_FORMAT_LONG, "ads", visit, context, &err));
}

static bool add_row(struct classad *ad, void *table)
{
    table_add(table, ad);
    return true;
}

static void expect_rows(struct table *table, bool headings, const char *wanted)
{
    AUTO_BUFFER struct buffer out = {0};
    if (headings)
        table_print_headings(table, &out);
    while (table_print_row(table, &out))
        continue;
    assert_string_equal(buffer_text(&out), wanted);
}

/* Releases the layout. */
static void expect_table(struct layout *layout, struct table_style style, const char *ads, const char *wanted)
{
    struct table *table = table_new(layout, style);
    struct sorter *sorter = sorter_new(&layout->order);
    read_ads(ads, sorter_add, sorter);
    sorter_drain(sorter, add_row, table);
    expect_rows(table, layout->has_headings, wanted);
    sorter_free(sorter);
    table_free(table);
    layout_release(layout);
}

static bool read_format(struct layout *layout, const char *text, struct error *err)
{
    struct selection selection = {0};
    struct print_format_reader reader = {layout, NULL, &selection, true};
    AUTO_SOURCE struct source source = {0};
    bool ok = source_from_text(&source, "view.cpf", bytes_of_text(text), err) &&
              print_format_read(&reader, &source, err);
    selection_release(&selection);
    return ok;
}

static void printf_formats_convert_values(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"%05d|", "N", "-0042|123456|"},
        {"%-4lx|", "255", "ff  |ff  |"},
        {"%d%%\\n", "R", "2%\n"},
        {"%6.2f", "R", "  2.50      "},
        {"[%.5s]", "Name", "[slot1][slot2]"},
        {"%s;", "X", "N * 2;"},
        {"%s;", "N + 1", ""},
        {"%v,", "X", "-84,undefined,"},
        {"%V", "Name", "\"slot10\"\"slot2\""},
        {"%r ", "X", "N * 2 undefined "},
        {"%T", "93784", "  1+02:03:04  1+02:03:04"},
        {"\\x41\\102\\q", "Absent", "AB\\qAB\\q"},
        {"%.2s", "\"añ\"", "aa"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layout layout = {0};
        struct error err;
        assert_true(
            layout_add_column(&layout, &(struct column_spec){cases[i][1], .format = cases[i][0]}, &err));
        expect_table(&layout, (struct table_style){0}, two_ads, cases[i][2]);
    }
}

static void dangerous_formats_are_refused(void **state)
{
    (void)state;
    static const char *const formats[] = {"%n",      "%*d",  "%s %s", "%99999999999d",
                                          "%.5000f", "%1$s", "50%",   "%p"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct cell_format format = {0};
        struct error err;
        assert_false(cell_format_parse(&format, formats[i], &err));
        assert_contains(err.text, formats[i]);
        cell_format_release(&format);
    }
}

static void autoformat_modifiers_shape_rows(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "slot10 -42\nslot2 123456\n"},
        {"j,", "7.0, slot10, -42\n7.11, slot2, 123456\n"},
        {"lVt", "Name = \"slot10\"\tN = -42\nName = \"slot2\"\tN = 123456\n"},
        {"ng", "\nslot10\n-42\n\nslot2\n123456\n"},
        {"jh", " ID  Name   N     \n7.0  slot10 -42   \n7.11 slot2  123456\n"},
    };
    char *exprs[] = {"Name", "N"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layout layout = {0};
        struct error err;
        assert_true(layout_add_autoformat(&layout, cases[i][0], exprs, 2, &err));
        expect_table(&layout, (struct table_style){0}, two_ads, cases[i][1]);
    }
}

static void print_formats_lay_tables_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf# slots\r\nSELECT\r\n Name AS 'THE NAME'\r\n\r\n N WIDTH 4\r\nGROUP BY Name",
         "THE NAME N   \nslot2    1234\nslot10    -42\n"},
        {"SELECT BARE\nR WIDTH 6 PRINTF %.1f OR ??\nR PRINTF %d OR _\nGROUP BY\nN DESCENDING\n",
         "[????] _\n   2.5 2\n"},
        {"SELECT LABEL SEPARATOR : FIELDPREFIX '\\t' RECORDSUFFIX ;\nName AS n\nN > 0 ? \"a AS b\" : \"-\" "
         "AS x\n",
         "n:slot10\tx:-;n:slot2\tx:a AS b;"},
        {"SELECT NOHEADER\nClusterId PRINTAS JOB_ID WIDTH -5\nN * N PRINTAS READABLE_KB WIDTH 9\n",
         "7.0      1.7 MB\n7.11    14.2 TB\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layout layout = {0};
        struct error err;
        assert_true(read_format(&layout, cases[i][0], &err));
        expect_table(&layout, (struct table_style){0}, two_ads, cases[i][1]);
    }
}

static void print_format_errors_name_the_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"SELECT\nName WIDTH wide\n", "view.cpf, line 2: WIDTH must be"},
        {"SELECT\n\nName AS\n", "view.cpf, line 3: AS needs"},
        {"SELECT\nName PRINTAS NOTHING\n", "view.cpf, line 2: PRINTAS NOTHING is not supported"},
        {"SELECT\nName\nWHERE 1 +\n", "view.cpf, line 3: WHERE '1 +'"},
        {"SELECT FROM AUTOCLUSTER\n", "view.cpf, line 1: AUTOCLUSTER is not supported"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layout layout = {0};
        struct error err;
        assert_false(read_format(&layout, cases[i][0], &err));
        assert_non_null(text_after(err.text, cases[i][1]));
        layout_release(&layout);
    }
}

static void renderers_show_values(void **state)
{
    (void)state;
    static const char ad[] =
        "JobStatus = 2\nTransferringInput = true\nTransferQueued = true\nCmd = \"/bin/fit\"\n"
        "Args = \"-n 1\"\nJobUniverse = 5\nImageSize = 2048\nServerTime = 100\nShadowBday = 39\n"
        "State = \"Drained\"\nActivity = \"Retiring\"\nArch = \"X86_64\"\nOpSysAndVer = \"Debian12\"\n"
        "L = {\"b\", \"a\", \"b\"}\nV = \"$CondorVersion: 25.1.0 2025-01-01 $\"\n"
        "P = \"$CondorPlatform: X86_64-Debian_12 $\"\n";
    static const char *const cases[][3] = {
        {"JobStatus", "JOB_STATUS", "<q"},
        {"JobStatus", "JOB_STATUS_RAW", "Running"},
        {"Cmd", "JOB_DESCRIPTION", "fit -n 1"},
        {"Cmd", "JOB_COMMAND", "/bin/fit -n 1"},
        {"JobUniverse", "JOB_UNIVERSE", "Vanilla"},
        {"ImageSize", "MEMORY_USAGE", "2.0"},
        {"0", "CPU_TIME", "  0+00:01:01"},
        {"State", "ACTIVITY_CODE", "Dr"},
        {"Arch", "PLATFORM", "x64/Debian12"},
        {"L", "UNIQUE", "a, b"},
        {"L", "STRINGS_FROM_LIST", "b, a, b"},
        {"L", "MEMBER_COUNT", "3"},
        {"V", "CONDOR_VERSION", "25.1.0"},
        {"P", "CONDOR_PLATFORM", "x86_64_Debian_12"},
        {"0", "BUFFER_IO_MISC", " transfer=in,queued"},
        {"Absent", "DATE", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layout layout = {0};
        struct error err;
        assert_true(
            layout_add_column(&layout, &(struct column_spec){cases[i][0], .renderer = cases[i][1]}, &err));
        expect_table(&layout, (struct table_style){0}, ad, cases[i][2]);
    }
}

static void a_narrow_line_shrinks_names_and_hides_controls(void **state)
{
    (void)state;
    static const struct column_spec columns[] = {
        {"Name", "Name", .flags = COLUMN_AUTO | COLUMN_SHRINKS},
        {"Note", "Note", .flags = COLUMN_AUTO},
        {0},
    };
    struct layout layout = {.has_headings = true};
    struct error err;
    layout_use_lines(&layout);
    assert_true(layout_add_columns(&layout, columns, &err));
    expect_table(&layout, (struct table_style){.line_limit = 21, .scrubs = true, .trims = true},
                 "Name = \"slot1@a.long.example.org\"\nNote = \"\033[2J\t\xc2\x9bK\"\n",
                 "Name         Note\nslot1@a.long ?[2J ??K\n");
}

static void batches_count_folded_rows_and_join_by_name(void **state)
{
    (void)state;
    CLEANUP(batches_free) struct batches *batches = batches_new(true);
#define JOB(cluster, proc, status) \
    "\nOwner = \"ana\"\nClusterId = " #cluster "\nProcId = " #proc "\nJobStatus = " #status "\n"
    read_ads(
        JOB(1, 2, 2) "TotalSubmitProcs = 1000\nJobBatchName = \"fit\"\n" JOB(
            1, 3, 1) "FoldCount = 997\nFoldLastProcId = 999\n" JOB(2, 0,
                                                                   5) "TotalSubmitProcs = 2\nFoldCount = "
                                                                      "2\nFoldLastProcId = 1\n" JOB(
                                                                          3, 0, 1) "TotalSubmit"
                                                                                   "Procs = "
                                                                                   "1\nJobBatch"
                                                                                   "Name = "
                                                                                   "\"fit\"\n",
        batches_add, batches);
    struct layout layout = {0};
    struct error err;
    char *exprs[] = {"BatchName",      "BatchDone ?: 0", "BatchRunning ?: 0", "BatchIdle ?: 0",
                     "BatchHeld ?: 0", "BatchTotal",     "BatchIds"};
    assert_true(layout_add_autoformat(&layout, "", exprs, COUNT_OF(exprs), &err));
    struct table *table = table_new(&layout, (struct table_style){0});
    batches_visit(batches, add_row, table);
    expect_rows(table, false, "fit 2 1 998 0 1001 1.2 ... 3.0\nID: 2 0 0 0 2 2 2.0-1\n");
    table_free(table);
    layout_release(&layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printf_formats_convert_values),
        cmocka_unit_test(dangerous_formats_are_refused),
        cmocka_unit_test(autoformat_modifiers_shape_rows),
        cmocka_unit_test(print_formats_lay_tables_out),
        cmocka_unit_test(print_format_errors_name_the_line),
        cmocka_unit_test(renderers_show_values),
        cmocka_unit_test(a_narrow_line_shrinks_names_and_hides_controls),
        cmocka_unit_test(batches_count_folded_rows_and_join_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
