/* condor_userprio: shows and edits the manager's accounts. */
#include <stdio.h>

#include "base/clock.h"
#include "classad/print.h"
#include "cli/accounts/legacy_ad.h"
#include "cli/command.h"
#include "cli/plain_text.h"
#include "cli/view/fetch.h"
#include "cli/view/printer.h"
#include "client/client.h"

enum {
    OPTION_DURATION = OPTION_AFTER_LISTING,
    OPTION_RESOURCES,
    OPTION_ALL_USERS,
    OPTION_ACTIVE_FROM,
    OPTION_ROLL_UP,
    OPTION_LEGACY,
    OPTION_MODULAR,
    OPTION_ONLY_SOURCE,
    OPTION_ORDER = 100,    /* plus an enum account_order */
    OPTION_EDIT = 200,     /* plus an enum account_action */
    OPTION_COLUMNS = 1000, /* plus a set of columns */
};

static const struct option_row options[] = {
    {"setprio", 7, OPTION_EDIT + ACCOUNT_SET_PRIORITY, "USER VALUE", "Set the real priority"},
    {"setfactor", 5, OPTION_EDIT + ACCOUNT_SET_FACTOR, "USER VALUE", "Set the priority factor"},
    {"setfloor", 5, OPTION_EDIT + ACCOUNT_SET_FLOOR, "USER VALUE",
     "Serve the user first up to this weight; 0 clears it"},
    {"setceiling", 4, OPTION_EDIT + ACCOUNT_SET_CEILING, "USER VALUE",
     "Grant no more than this weight; -1 clears it"},
    {"duration", 2, OPTION_DURATION, "SECONDS", "Set a factor, floor or ceiling only for so long"},
    {"cancelfactorlease", 8, OPTION_EDIT + ACCOUNT_END_FACTOR_LEASE, "USER", "End that time now"},
    {"cancelfloorlease", 8, OPTION_EDIT + ACCOUNT_END_FLOOR_LEASE, "USER", "The same for a floor"},
    {"cancelceilinglease", 7, OPTION_EDIT + ACCOUNT_END_CEILING_LEASE, "USER", "The same for a ceiling"},
    {"setaccum", 4, OPTION_EDIT + ACCOUNT_SET_USAGE, "USER SECONDS", "Set the total usage"},
    {"setbegin", 4, OPTION_EDIT + ACCOUNT_SET_BEGIN, "USER TIME", "Set when usage began"},
    {"setlast", 4, OPTION_EDIT + ACCOUNT_SET_LAST, "USER TIME", "Set when it last happened"},
    {"resetusage", 6, OPTION_EDIT + ACCOUNT_RESET_USAGE, "USER", "Set the total usage to 0"},
    {"resetall", 8, OPTION_EDIT + ACCOUNT_RESET_ALL, "", "The same for everyone"},
    {"delete", 3, OPTION_EDIT + ACCOUNT_DELETE, "USER", "Forget the user's usage and settings"},
    {"getreslist", 6, OPTION_RESOURCES, "USER", "List the user's slots"},
    {"all", 3, OPTION_COLUMNS + COLUMNS_ALL, "", "Show all columns"},
    {"allusers", 4, OPTION_ALL_USERS, "", "Show everyone, and not only those active in the last day"},
    {"activefrom", 2, OPTION_ACTIVE_FROM, "MONTH DAY YEAR", "Show those active since then"},
    {"most", 3, OPTION_COLUMNS + COLUMNS_MOST, "", "Show the usual columns"},
    {"priority", 4, OPTION_COLUMNS + COLUMNS_OF_PRIORITY, "", "Show priorities"},
    {"usage", 2, OPTION_COLUMNS + COLUMNS_OF_USAGE, "", "Show usage"},
    {"quotas", 1, OPTION_COLUMNS + COLUMNS_OF_QUOTA, "", "Show groups' quotas"},
    {"surplus", 2, OPTION_COLUMNS + COLUMN(SURPLUS), "", "Show whether groups accept surplus"},
    {"sortkey", 2, OPTION_COLUMNS + COLUMN(SORT_KEY), "", "Show GROUP_SORT_EXPR"},
    {"groupid", 6, OPTION_COLUMNS + COLUMN(GROUP_ID), "", "Show groups' numbers"},
    {"order", 1, OPTION_COLUMNS + COLUMN(ORDER), "", "Show what the groups are sorted by"},
    {"hierarchical", 2, OPTION_ORDER + ORDER_BY_GROUP, "", "List users under their groups"},
    {"heir", 4, OPTION_ORDER + ORDER_BY_GROUP, "", NULL},
    {"flat", 2, OPTION_ORDER + ORDER_FLAT, "", "List users and groups together"},
    {"grouporder", 6, OPTION_ORDER + ORDER_GROUPS_FIRST, "", "List groups, and then users"},
    {"grouprollup", 6, OPTION_ROLL_UP, "", "Count subgroups' usage in their parents'"},
    {"legacy", 3, OPTION_LEGACY, "", "With -long: print everyone in one ad"},
    {"modular", 3, OPTION_MODULAR, "", "With -long: print a blank line before each ad"},
    {"inputfile", 2, OPTION_FILE, "FILE", "Read what -long printed, in place of the manager"},
    {"collector", 3, OPTION_ONLY_SOURCE, "", NULL},
    {"negotiator", 3, OPTION_ONLY_SOURCE, "", NULL},
    {"name", 2, OPTION_ONLY_SOURCE, "NAME", NULL},
    {"debug", 1, OPTION_IGNORED, "[:]", NULL},
    {0},
};

struct request {
    struct listing listing;
    struct account_view view;
    struct buffer names; /* as a constraint */
    const char *resources_of;
    bool rolls_up, is_legacy, is_modular, edits;
    struct msg_account_edit edit;
};

static void select_name(struct buffer *names, const char *name)
{
    buffer_printf(names, "%s%s", names->size ? " || " : "",
                  strchr(name, '@') ? "Name =?= " : "splitUserName(Name)[0] =?= ");
    string_literal_print(name, names);
}

static bool read_date(const struct option_use *use, int64_t *time, struct error *err)
{
    int64_t month = 0, day = 0, year = 0;
    if (!text_to_int(use->arguments[0], &month) || !text_to_int(use->arguments[1], &day) ||
        !text_to_int(use->arguments[2], &year) || month < 1 || month > 12 || day < 1 || day > 31 ||
        year < 0 || year > 9999)
        return error_set(err, ERROR_INVALID, "%s takes a month, a day and a year, as in 12 31 2025",
                         use->typed);
    year += year < 50 ? 100 : year > 1900 ? -1900 : 0;
    *time = mktime(
        &(struct tm){.tm_year = (int)year, .tm_mon = (int)month - 1, .tm_mday = (int)day, .tm_isdst = -1});
    return true;
}

static bool apply_edit(struct request *request, const struct option_use *use, struct error *err)
{
    if (request->edits)
        return error_set(err, ERROR_INVALID, "%s: make one change at a time", use->typed);
    request->edits = true;
    request->edit.action = (uint64_t)(use->id - OPTION_EDIT);
    request->edit.name = use->argument_count > 0 ? use->arguments[0] : "";
    request->edit.value = use->argument_count > 1 ? use->arguments[1] : "";
    return true;
}

static bool apply_own(struct request *request, const struct option_use *use, struct error *err)
{
    int64_t seconds = 0;
    switch (use->id) {
    case OPTION_DURATION:
        if (!option_number(use, 1, &seconds, err))
            return false;
        request->edit.seconds = (uint64_t)seconds;
        return true;
    case OPTION_ACTIVE_FROM:
        return read_date(use, &request->view.active_since, err);
    case OPTION_RESOURCES:
        request->resources_of = use->arguments[0];
        return true;
    case OPTION_ALL_USERS:
        request->view.active_since = -1;
        return true;
    case OPTION_ROLL_UP:
        request->rolls_up = true;
        return true;
    case OPTION_LEGACY:
    case OPTION_MODULAR:
        request->is_legacy = use->id == OPTION_LEGACY;
        request->is_modular = use->id == OPTION_MODULAR;
        return true;
    default: /* a pool has one manager, which is both collector and negotiator */
        return true;
    }
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id >= OPTION_COLUMNS) {
        request->view.columns |= use->id - OPTION_COLUMNS;
        request->view.wants_quotas |= !((use->id - OPTION_COLUMNS) & ~COLUMNS_OF_QUOTA);
    } else if (use->id >= OPTION_EDIT) {
        return apply_edit(request, use, err);
    } else if (use->id >= OPTION_ORDER) {
        request->view.order = (enum account_order)(use->id - OPTION_ORDER);
    } else if (use->id == OPTION_OPERAND) {
        select_name(&request->names, use->typed);
        request->view.active_since = -1;
    } else {
        return use->id >= OPTION_AFTER_LISTING ? apply_own(request, use, err)
                                               : listing_apply(&request->listing, use, err);
    }
    return true;
}

static void report_edit(const struct msg_account_edit *edit)
{
    static const struct {
        const char *noun, *lease;
        int decimals;
    } words[] = {
        [ACCOUNT_SET_FACTOR] = {"priority factor", "priority-factor", 6},
        [ACCOUNT_SET_FLOOR] = {"floor", "floor", 0},
        [ACCOUNT_SET_CEILING] = {"ceiling", "ceiling", 0},
        [ACCOUNT_END_FACTOR_LEASE] = {NULL, "priority-factor", 0},
        [ACCOUNT_END_FLOOR_LEASE] = {NULL, "floor", 0},
        [ACCOUNT_END_CEILING_LEASE] = {NULL, "ceiling", 0},
        [ACCOUNT_SET_PRIORITY] = {"priority", NULL, 6},
        [ACCOUNT_SET_USAGE] = {"Accumulated Usage", NULL, 6},
        [ACCOUNT_SET_BEGIN] = {"Begin Usage Time", NULL, 0},
        [ACCOUNT_SET_LAST] = {"Last Usage Time", NULL, 0},
    };
    double value = strtod(edit->value, NULL);
    if (edit->action == ACCOUNT_RESET_ALL)
        (void)puts("The accumulated usage was reset for all users");
    else if (edit->action == ACCOUNT_RESET_USAGE)
        (void)printf("The accumulated usage of %s was reset\n", edit->name);
    else if (edit->action == ACCOUNT_DELETE)
        (void)printf("The accountant record named %s was deleted\n", edit->name);
    else if (!words[edit->action].noun)
        (void)printf("Cancelled %s lease for %s\n", words[edit->action].lease, edit->name);
    else if (edit->seconds)
        (void)printf("Set %s lease on %s to %.*f for %llu seconds\n", words[edit->action].lease, edit->name,
                     words[edit->action].decimals, value, (unsigned long long)edit->seconds);
    else
        (void)printf("The %s of %s was set to %.*f\n", words[edit->action].noun, edit->name,
                     words[edit->action].decimals, value);
}

static bool edit(const struct request *request, struct error *err)
{
    AUTO_CHANNEL struct channel *channel =
        client_open_manager(request->listing.config, request->listing.pool, err);
    if (!channel || !client_call(channel, MSG_FROM(account_edit, request->edit), MSG_OK, err))
        return false;
    report_edit(&request->edit);
    return true;
}

static bool keep_ad(struct classad *ad, void *ads)
{
    legacy_ad_split(ad, ads);
    return true;
}

static void print_resources(const struct ad_list *slots, struct buffer *out)
{
    buffer_printf(out, "%-30s %12s %12s\n", "Resource Name", "Start Time", "Match Time");
    buffer_printf(out, "%-30s %12s %12s\n", "-------------", "----------", "----------");
    VEC_FOREACH (slot, slots) {
        int64_t start = classad_get_int(*slot, ATTR("EnteredCurrentState"), 0);
        buffer_printf(out, "%-31s ", classad_get_string(*slot, ATTR("Name"), ""));
        date_print(start, out);
        buffer_add_char(out, ' ');
        duration_print(clock_wall_seconds() - start, out);
        buffer_add_char(out, '\n');
    }
    buffer_printf(out, "%-30s %13s %13s\n", "-------------", "------------", "------------");
    buffer_printf(out, "Number of Resources Used: %zu\n", slots->count);
}

static void print_accounts(const struct request *request, const struct ad_list *ads, struct printer *printer)
{
    const struct listing *listing = &request->listing;
    bool is_long = listing->output == OUTPUT_ADS && listing->ad_format == CLASSAD_FORMAT_LONG;
    if (listing->output == OUTPUT_STANDARD) {
        account_table_print(ads, request->view, &printer->text);
    } else if (is_long && request->is_legacy) {
        AUTO_AD struct classad *whole = legacy_ad_join(ads);
        classad_print_long(whole, NULL, &printer->text);
    } else if (is_long && request->is_modular) {
        VEC_FOREACH (ad, ads) {
            buffer_add_char(&printer->text, '\n');
            classad_print_long(*ad, listing->attributes.count ? &listing->attributes : NULL, &printer->text);
        }
    } else {
        VEC_FOREACH (ad, ads)
            (void)printer_add(*ad, printer);
        printer_flush(printer);
    }
}

static bool show(struct request *request, struct error *err)
{
    struct listing *listing = &request->listing;
    struct ad_list ads = {0};
    struct fetch fetch = {.query.ad_type = listing->file ? "" : "Accounting",
                          .whole_ads = true,
                          .visit = keep_ad,
                          .context = &ads};
    if (request->resources_of) {
        fetch.query.ad_type = "Machine";
        buffer_truncate(&request->names, 0);
        buffer_add_text(&request->names, "Submitter =?= ");
        string_literal_print(request->resources_of, &request->names);
    }
    struct printer printer;
    printer_start(&printer, listing, NULL);
    bool ok = (!request->names.size ||
               selection_add_constraint(&listing->selection, request->names.data, "names", err)) &&
              listing_fetch(listing, &fetch, NULL, err);
    if (request->rolls_up)
        account_ads_roll_up(&ads);
    if (ok && request->resources_of)
        print_resources(&ads, &printer.text);
    else if (ok)
        print_accounts(request, &ads, &printer);
    ok = printer_finish(&printer, ok, err);
    ad_list_release(&ads);
    return ok;
}

static bool carry_out(struct request *request, struct error *err)
{
    if (request->edit.seconds && (!request->edits || request->edit.action > ACCOUNT_SET_CEILING))
        return error_set(err, ERROR_INVALID, "-duration goes with -setfactor, -setfloor or -setceiling");
    if (request->listing.appended.count)
        return error_set(err, ERROR_UNSUPPORTED, "-aaf is not supported here; use -af");
    return listing_load(&request->listing, err) && (request->edits ? edit(request, err) : show(request, err));
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]... [USER]...", {options, listing_options}, apply};
    struct request request = {.listing.source = QUERY_POOL,
                              .view.active_since = clock_wall_seconds() - 86400};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && carry_out(&request, &err);
    listing_release(&request.listing);
    buffer_release(&request.names);
    return ok ? 0 : command_fail(&err);
}

const struct command command_userprio = {
    .name = "userprio",
    .htcondor_name = "condor_userprio",
    .summary = "Show and set users' priorities and usage",
    .run = run,
};
