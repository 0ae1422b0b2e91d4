/* condor_status: the slots and daemons of a pool. */
#include "cli/command.h"
#include "cli/pool/show.h"
#include "cli/view/ad_file.h"

enum {
    OPTION_AVAILABLE = OPTION_AFTER_LISTING,
    OPTION_AD_TYPE,
    OPTION_COMPACT,
    OPTION_NO_COMPACT,
    OPTION_TOTALS,
    OPTION_SORT,
    OPTION_TARGET,
    OPTION_USUAL,
    OPTION_HEALTH,
    OPTION_DIRECT,
    OPTION_ABSENT,
    OPTION_OFFLINE,
    OPTION_JAVA,
    OPTION_VIEW, /* plus an enum pool_view_id */
};

static const struct option_row options[] = {
    {"ads", 2, OPTION_FILE, "[:FORM] FILE", "Read a file of ads in place of the pool"},
    {"avail", 2, OPTION_AVAILABLE, "", "Show slots that could start a job"},
    {"claimed", 2, OPTION_VIEW + POOL_VIEW_CLAIMED, "",
     "Show claimed slots and their users; a NAME may be a user"},
    {"run", 1, OPTION_VIEW + POOL_VIEW_CLAIMED, "", NULL},
    {"state", 4, OPTION_VIEW + POOL_VIEW_STATE, "", "Show how long slots have been in their states"},
    {"server", 2, OPTION_VIEW + POOL_VIEW_SERVER, "", "Show the slots' memory and disk"},
    {"schedd", 2, OPTION_VIEW + POOL_VIEW_ACCESS_POINTS, "", "Show access points"},
    {"submitters", 4, OPTION_VIEW + POOL_VIEW_SUBMITTERS, "", "Show users who have jobs"},
    {"master", 1, OPTION_VIEW + POOL_VIEW_MASTERS, "", "Show the hosts' masters"},
    {"collector", 3, OPTION_VIEW + POOL_VIEW_MANAGERS, "", "Show the pool's manager"},
    {"any", 2, OPTION_VIEW + POOL_VIEW_ANY, "", "Show ads of every type"},
    {"subsystem", 4, OPTION_AD_TYPE, "TYPE", "Show ads of this type"},
    {"compact", 3, OPTION_COMPACT, "", "A line for each machine"},
    {"nocompact", 5, OPTION_NO_COMPACT, "", NULL},
    {"slots", 2, OPTION_NO_COMPACT, "", NULL},
    {"totals", 1, OPTION_TOTALS, "", "Print only the totals"},
    {"sort", 2, OPTION_SORT, "EXPR", "Sort by this, and leave out ads that lack it; 'none' does not sort"},
    {"target", 4, OPTION_TARGET, "FILE", "Print values with the ad in this file as TARGET"},
    {"natural", 3, OPTION_USUAL, "", NULL},
    {"startd", 4, OPTION_VIEW + POOL_VIEW_EXECUTE_DAEMONS, "", "Show execute machines"},
    {"negotiator", 1, OPTION_VIEW + POOL_VIEW_NEGOTIATORS, "", "Show the pool's matchmaker"},
    {"gpus", 3, OPTION_VIEW + POOL_VIEW_GPUS, "", "Show slots that have GPUs"},
    {"broken", 4, OPTION_VIEW + POOL_VIEW_BROKEN, "", "Show slots that take no jobs for a fault, and why"},
    {"healthy", 4, OPTION_HEALTH, "[:verbose]", "Count healthy machines, and show the others or all"},
    {"direct", 3, OPTION_DIRECT, "NAME", "Ask this machine in place of the manager"},
    {"absent", 2, OPTION_ABSENT, "", NULL},
    {"offline", 2, OPTION_OFFLINE, "", NULL},
    {"java", 1, OPTION_JAVA, "", NULL},
    OPTION_LACKED("defrag", 3),
    OPTION_LACKED("statistics", 5),
    OPTION_LACKED("snapshot", 4),
    OPTION_LACKED("data", 2),
    OPTION_LACKED("merge", 5),
    OPTION_LACKED("group-by", 5),
    OPTION_LACKED("diagnose", 3),
    OPTION_LACKED("generic", 2),
    OPTION_LACKED("grid", 1),
    OPTION_LACKED("vm", 2),
    OPTION_LACKED("lvm", 3),
    OPTION_LACKED("cod", 3),
    OPTION_LACKED("license", 3),
    OPTION_LACKED("storage", 3),
    OPTION_LACKED("ckptsrvr", 2),
    OPTION_LACKED("annex-slots", 5),
    OPTION_LACKED("annex-name", 10),
    {0},
};

static const char *const constraints[OPTION_VIEW] = {
    [OPTION_AVAILABLE] = "State == \"Unclaimed\" && Cpus > 0 && Memory > 0",
    [OPTION_ABSENT] = "Absent =?= true",
    [OPTION_OFFLINE] = "size(OfflineUniverses) > 0",
    [OPTION_JAVA] = "HasJava =?= true",
};

static bool choose_view(struct pool_request *request, enum pool_view_id view, const char *typed,
                        struct error *err)
{
    if (request->view != POOL_VIEW_SLOTS && request->view != view)
        return error_set(err, ERROR_INVALID, "%s contradicts an earlier option: choose one view", typed);
    request->view = view;
    return true;
}

static bool choose_ad_type(struct pool_request *request, const struct option_use *use, struct error *err)
{
    static const struct {
        const char *name;
        enum pool_view_id view;
    } types[] = {
        {"slots", POOL_VIEW_SLOTS},
        {"machine", POOL_VIEW_SLOTS},
        {"schedd", POOL_VIEW_ACCESS_POINTS},
        {"submitters", POOL_VIEW_SUBMITTERS},
        {"master", POOL_VIEW_MASTERS},
        {"collector", POOL_VIEW_MANAGERS},
        {"startd", POOL_VIEW_EXECUTE_DAEMONS},
        {"negotiator", POOL_VIEW_NEGOTIATORS},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_equal_nocase(use->arguments[0], types[i].name))
            return choose_view(request, types[i].view, use->typed, err);
    request->ad_type = use->arguments[0];
    return choose_view(request, POOL_VIEW_ANY, use->typed, err);
}

static bool add_sort_key(struct pool_request *request, const char *key, struct error *err)
{
    static const char *const refusals[] = {"no", "none", "false", "0"};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (text_equal_nocase(key, refusals[i])) {
            request->unsorted = true;
            return true;
        }
    }
    AUTO_FREE char *is_defined = xasprintf("(%s) =!= undefined", key);
    return sort_keys_add(&request->listing.layout.order, key, false, err) &&
           selection_add_constraint(&request->listing.selection, is_defined, "-sort", err);
}

static bool keep_target(struct classad *ad, void *context)
{
    struct pool_request *request = context;
    classad_unref(request->target);
    request->target = classad_ref(ad);
    return false;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct pool_request *request = context;
    switch (use->id) {
    case OPTION_OPERAND:
        strings_add(&request->names, use->typed);
        return true;
    case OPTION_AVAILABLE:
    case OPTION_ABSENT:
    case OPTION_OFFLINE:
    case OPTION_JAVA:
        return selection_add_constraint(&request->listing.selection, constraints[use->id], "", err);
    case OPTION_HEALTH:
        request->shows_healthy = *use->modifiers;
        return choose_view(request, POOL_VIEW_HEALTH, use->typed, err);
    case OPTION_DIRECT:
        request->direct = use->arguments[0];
        return true;
    case OPTION_AD_TYPE:
        return choose_ad_type(request, use, err);
    case OPTION_COMPACT:
    case OPTION_NO_COMPACT:
        request->compact = use->id == OPTION_COMPACT;
        return true;
    case OPTION_TOTALS:
        request->only_totals = true;
        return true;
    case OPTION_SORT:
        return add_sort_key(request, use->arguments[0], err);
    case OPTION_TARGET:
        return ad_file_read(use->arguments[0], NULL, keep_target, request, err);
    case OPTION_USUAL:
        return true;
    default:
        if (use->id >= OPTION_VIEW)
            return choose_view(request, (enum pool_view_id)(use->id - OPTION_VIEW), use->typed, err);
        return listing_apply(&request->listing, use, err);
    }
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[NAME]... [OPTION]...", {options, listing_options}, apply};
    struct pool_request request = {.listing.source = QUERY_POOL};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && pool_show(&request, &err);
    listing_release(&request.listing);
    strings_release(&request.names);
    classad_unref(request.target);
    return ok ? 0 : command_fail(&err);
}

const struct command command_status = {
    .name = "status",
    .htcondor_name = "condor_status",
    .summary = "List the pool's slots and daemons",
    .run = run,
};
