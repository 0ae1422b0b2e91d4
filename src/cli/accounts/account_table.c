#include "cli/accounts/account_table.h"

#include <float.h>
#include <math.h>
#include <time.h>

#include "base/text.h"
#include "classad/eval.h"
#include "cli/plain_text.h"

enum {
    WIDEST_NAME = 99
};

static const struct column {
    int width, decimals;
    const char *headings[2];
    const char *attr;
} columns[ACCOUNT_COLUMN_COUNT] = {
    [COLUMN_GROUP_ID] = {5, 0, {"Group", "Id"}, NULL},
    [COLUMN_ORDER] = {9, 2, {"Group", "Order"}, NULL},
    [COLUMN_SORT_KEY] = {9, 2, {"Group", "Sort Key"}, "GroupSortKey"},
    [COLUMN_QUOTA] = {9, 2, {"Effective", "Quota"}, "EffectiveQuota"},
    [COLUMN_CONFIG_QUOTA] = {9, 2, {"Config", "Quota"}, "ConfigQuota"},
    [COLUMN_SURPLUS] = {7, 0, {"Use", "Surplus"}, NULL},
    [COLUMN_TREE_QUOTA] = {9, 2, {"Subtree", "Quota"}, "SubtreeQuota"},
    [COLUMN_PRIORITY] = {12, 2, {"Effective", "Priority"}, "Priority"},
    [COLUMN_REAL_PRIORITY] = {8, 2, {"Real", "Priority"}, NULL},
    [COLUMN_FACTOR] = {9, 2, {"Priority", "Factor"}, "PriorityFactor"},
    [COLUMN_IN_USE] = {6, 0, {"Wghted", "In Use"}, "WeightedResourcesUsed"},
    [COLUMN_USAGE] = {12, 2, {"Total Usage", "(wghted-hrs)"}, "WeightedAccumulatedUsage"},
    [COLUMN_BEGIN] = {16, 0, {"Usage", "Start Time"}, "BeginUsageTime"},
    [COLUMN_LAST] = {16, 0, {"Last", "Usage Time"}, "LastUsageTime"},
    [COLUMN_SINCE] = {10, 0, {"Time Since", "Last Usage"}, "LastUsageTime"},
    [COLUMN_REQUESTED] = {10, 0, {"Weighted", "Requested"}, "Requested"},
    [COLUMN_FLOOR] = {9, 2, {"Submitter", "Floor"}, "Floor"},
    [COLUMN_CEILING] = {9, 2, {"Submitter", "Ceiling"}, "Ceiling"},
};

struct row {
    const char *name, *group, *surplus;
    bool is_group, is_shown;
    double values[ACCOUNT_COLUMN_COUNT]; /* NAN leaves a cell blank */
    double keys[4];                      /* the order of rows; the name breaks ties */
};

struct sheet {
    struct account_view view;
    VEC(struct row) rows;
    int64_t now;
    bool nests, hides_users, hides_groups;
    int name_width;
};

static struct row row_of(const struct classad *ad, int64_t active_since)
{
    const char *policy = classad_get_string(ad, ATTR("SurplusPolicy"), "");
    struct row row = {
        .name = classad_get_string(ad, ATTR("Name"), ""),
        .group = classad_get_string(ad, ATTR("AccountingGroup"), NO_GROUP),
        .is_group = classad_get_bool(ad, ATTR("IsAccountingGroup"), false),
        .surplus = text_equal_nocase(policy, "byquota")   ? "ByQuota"
                   : text_equal_nocase(policy, "regroup") ? "Regroup"
                                                          : policy,
    };
    double *values = row.values;
    for (size_t i = 0; i < ACCOUNT_COLUMN_COUNT; i++)
        values[i] = columns[i].attr ? classad_get_real(ad, attr_of(columns[i].attr), NAN) : NAN;
    if (values[COLUMN_FACTOR] > 0)
        values[COLUMN_REAL_PRIORITY] = values[COLUMN_PRIORITY] / values[COLUMN_FACTOR];
    values[COLUMN_USAGE] /= 3600;
    values[COLUMN_FLOOR] = values[COLUMN_FLOOR] > 0 ? values[COLUMN_FLOOR] : NAN;
    values[COLUMN_CEILING] = values[COLUMN_CEILING] >= 0 ? values[COLUMN_CEILING] : NAN;
    bool has_jobs = classad_get_real(ad, ATTR("SubmitterShare"), 0) > 0 || values[COLUMN_REQUESTED] > 0;
    row.is_shown = active_since < 0 || has_jobs || values[COLUMN_LAST] >= (double)active_since;
    return row;
}

static int by_keys(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? -1 : 1;
    return strcmp(a->name, b->name);
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

/* Groups are numbered by name, and their members take on their number and order. */
static void number_groups(struct sheet *sheet)
{
    qsort(sheet->rows.items, sheet->rows.count, sizeof *sheet->rows.items, by_keys);
    struct strmap groups = {.ignore_case = true};
    double last_id = 0;
    int shown = sheet->view.columns;
    VEC_FOREACH (row, &sheet->rows) {
        if (!row->is_group)
            continue;
        double *values = row->values;
        values[COLUMN_GROUP_ID] = text_equal(row->name, NO_GROUP) ? 0 : ++last_id;
        values[COLUMN_ORDER] = or_zero(values[shown & COLUMN(PRIORITY) ? COLUMN_SORT_KEY
                                              : shown & COLUMN(USAGE)  ? COLUMN_USAGE
                                                                       : COLUMN_GROUP_ID]);
        strmap_put(&groups, row->name, row);
    }
    VEC_FOREACH (row, &sheet->rows) {
        const struct row *group = strmap_get(&groups, row->group);
        if (!row->is_group && group) {
            row->values[COLUMN_GROUP_ID] = group->values[COLUMN_GROUP_ID];
            row->values[COLUMN_ORDER] = group->values[COLUMN_ORDER];
        }
    }
    strmap_release(&groups);
}

static void choose_shape(struct sheet *sheet)
{
    struct account_view *view = &sheet->view;
    bool has_groups = false;
    VEC_FOREACH (row, &sheet->rows)
        has_groups |= row->is_shown && row->values[COLUMN_GROUP_ID] > 0;
    bool only_priority = !(view->columns & ~COLUMNS_OF_PRIORITY);
    sheet->nests =
        has_groups && (view->order == ORDER_BY_GROUP || (view->order == ORDER_USUAL && !only_priority));
    sheet->hides_groups = !has_groups || (only_priority && !sheet->nests);
    if (sheet->hides_groups && !view->wants_quotas)
        view->columns &= ~COLUMNS_OF_QUOTA;
    sheet->hides_users = !(view->columns & ~COLUMNS_OF_QUOTA);
}

static void sort_rows(struct sheet *sheet)
{
    int shown = sheet->view.columns;
    VEC_FOREACH (row, &sheet->rows) {
        double *values = row->values;
        if (sheet->nests) {
            row->keys[0] = or_zero(values[COLUMN_ORDER]);
            row->keys[1] = or_zero(values[COLUMN_GROUP_ID]);
        }
        bool leads = row->is_group && (sheet->nests || sheet->view.order == ORDER_GROUPS_FIRST);
        row->keys[2] = !leads;
        if (leads) /* breadth first */
            for (const char *c = row->name; *c; c++)
                row->keys[3] += *c == '.';
        else if (shown & (COLUMN(PRIORITY) | COLUMN(USAGE)))
            row->keys[3] = or_zero(values[shown & COLUMN(PRIORITY) ? COLUMN_PRIORITY : COLUMN_USAGE]);
    }
    qsort(sheet->rows.items, sheet->rows.count, sizeof *sheet->rows.items, by_keys);
}

static void print_number(const struct column *column, double value, struct buffer *out)
{
    size_t start = out->size;
    buffer_printf(out, "%*.*f", column->width, column->decimals, value);
    if (out->size - start > (size_t)column->width) {
        buffer_truncate(out, start);
        buffer_printf(out, "%*.*g", column->width, MAX(column->width - 6, 1), value);
    }
}

static void print_moment(const struct sheet *sheet, enum account_column id, int64_t when, struct buffer *out)
{
    struct tm local;
    long long ago = sheet->now - when;
    if (id == COLUMN_SINCE && ago <= 0)
        buffer_printf(out, "%10s", "<now>");
    else if (id == COLUMN_SINCE)
        buffer_printf(out, "%4lld+%02lld:%02lld", ago / 86400, ago / 3600 % 24, ago / 60 % 60);
    else if (localtime_r(&(time_t){when}, &local))
        buffer_printf(out, "%2d/%02d/%-4d %02d:%02d", local.tm_mon + 1, local.tm_mday, local.tm_year + 1900,
                      local.tm_hour, local.tm_min);
}

static void print_cell(const struct sheet *sheet, const struct row *row, enum account_column id,
                       struct buffer *out)
{
    double value = row->values[id];
    if (id == COLUMN_SURPLUS)
        buffer_add_text(out, text_equal(row->name, NO_GROUP) ? "yes" : row->surplus);
    else if (isnan(value) || (id == COLUMN_PRIORITY && row->is_group))
        return;
    else if (id == COLUMN_SORT_KEY && value >= 0.99 * FLT_MAX)
        buffer_printf(out, "%9s", "<last>");
    else if (id < COLUMN_BEGIN || id > COLUMN_SINCE)
        print_number(&columns[id], value, out);
    else if (value > 0)
        print_moment(sheet, id, (int64_t)fmin(value, 1e11), out);
}

static void print_row(const struct sheet *sheet, const struct row *row, const char *label, struct buffer *out)
{
    AUTO_BUFFER struct buffer name = {0};
    text_add_harmless(&name, bytes_of_text(label));
    buffer_printf(out, "%-*.*s", sheet->name_width, sheet->name_width, buffer_text(&name));
    for (enum account_column id = 0; id < ACCOUNT_COLUMN_COUNT; id++) {
        AUTO_BUFFER struct buffer cell = {0};
        if (!(sheet->view.columns >> id & 1))
            continue;
        print_cell(sheet, row, id, &cell);
        buffer_printf(out, " %-*.*s", columns[id].width, columns[id].width, buffer_text(&cell));
    }
    buffer_add_char(out, '\n');
}

static void print_heading(const struct sheet *sheet, size_t line, const char *label, struct buffer *out)
{
    buffer_printf(out, "%-*s", sheet->name_width, label);
    for (enum account_column id = 0; id < ACCOUNT_COLUMN_COUNT; id++) {
        const char *heading = columns[id].headings[line];
        int indent = (columns[id].width - (int)strlen(heading)) / 2;
        if (sheet->view.columns >> id & 1)
            buffer_printf(out, " %*s%-*s", indent, "", columns[id].width - indent, heading);
    }
    buffer_add_char(out, '\n');
}

static void print_dashes(int count, struct buffer *out)
{
    while (count--)
        buffer_add_char(out, '-');
}

static void print_rule(const struct sheet *sheet, struct buffer *out)
{
    print_dashes(sheet->name_width, out);
    for (enum account_column id = 0; id < ACCOUNT_COLUMN_COUNT; id++) {
        if (sheet->view.columns >> id & 1) {
            buffer_add_char(out, ' ');
            print_dashes(columns[id].width, out);
        }
    }
    buffer_add_char(out, '\n');
}

static char *label_of(const struct sheet *sheet, const struct row *row)
{
    if (!sheet->nests || row->is_group)
        return xstrdup(row->name);
    const char *rest = text_after_nocase(row->name, row->group);
    return xasprintf("  %s", rest && *rest == '.' ? rest + 1 : row->name);
}

static void fit_names(struct sheet *sheet)
{
    AUTO_FREE char *count = xasprintf("Number of users: %zu", sheet->rows.count);
    size_t width = strlen(count);
    VEC_FOREACH (row, &sheet->rows) {
        AUTO_FREE char *label = label_of(sheet, row);
        if (row->is_shown)
            width = MAX(width,
                        strlen(label) + (sheet->nests && !row->is_group && row->values[COLUMN_GROUP_ID] > 0));
    }
    sheet->name_width = (int)MIN(width, WIDEST_NAME) + (sheet->nests ? 2 : 0);
}

static void print_body(const struct sheet *sheet, struct buffer *out)
{
    struct row totals = {.name = "", .surplus = ""};
    for (size_t i = 0; i < ACCOUNT_COLUMN_COUNT; i++)
        totals.values[i] = i == COLUMN_IN_USE || i == COLUMN_USAGE ? 0 : NAN;
    totals.values[COLUMN_LAST] = totals.values[COLUMN_SINCE] = (double)sheet->view.active_since;
    size_t users = 0;
    VEC_FOREACH (row, &sheet->rows) {
        if (*row->surplus && !text_equal(row->surplus, "no") && !text_equal(totals.surplus, "Regroup"))
            totals.surplus = row->surplus;
        if (!row->is_shown)
            continue;
        AUTO_FREE char *label = label_of(sheet, row);
        if (!(row->is_group ? sheet->hides_groups : sheet->hides_users))
            print_row(sheet, row, label, out);
        if (row->is_group)
            continue;
        users++;
        totals.values[COLUMN_IN_USE] += or_zero(row->values[COLUMN_IN_USE]);
        totals.values[COLUMN_USAGE] += or_zero(row->values[COLUMN_USAGE]);
    }
    print_rule(sheet, out);
    AUTO_FREE char *count = xasprintf("Number of users: %zu", users);
    print_row(sheet, &totals, count, out);
}

void account_table_print(const struct ad_list *ads, struct account_view view, struct buffer *out)
{
    view.columns = view.columns ? view.columns : COLUMNS_MOST;
    struct sheet sheet = {.view = view};
    VEC_FOREACH (ad, ads)
        VEC_PUSH(&sheet.rows, row_of(*ad, view.active_since));
    if (!sheet.rows.items)
        return;
    sheet.now = classad_get_int(ads->items[0], ATTR("LastUpdate"), 0);
    number_groups(&sheet);
    choose_shape(&sheet);
    sort_rows(&sheet);
    fit_names(&sheet);

    buffer_add_text(out, "Last Priority Update: ");
    date_print(sheet.now, out);
    buffer_add_char(out, '\n');
    static const char *const titles[2][2] = {{"User Name", "  User Name"}, {"Group Name", "Name"}};
    print_heading(&sheet, 0, sheet.nests ? "Group" : "", out);
    print_heading(&sheet, 1, titles[sheet.hides_users][sheet.nests], out);
    print_rule(&sheet, out);
    print_body(&sheet, out);
    VEC_RELEASE(&sheet.rows);
}
