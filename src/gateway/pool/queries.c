/* Queries of the collector, and those that ask a daemon for its own ads. */
#include "base/text.h"
#include "client/pool_ads.h"
#include "gateway/commands.h"
#include "gateway/pool/ad_types.h"
#include "gateway/pool/contact.h"
#include "gateway/request.h"
#include "net/address.h"

enum {
    MOST_TYPES = 32
};

struct answer {
    struct call *call;
    const struct classad *request;
    const char *own_address;
    const char *daemon; /* the only one whose ads are wanted, or NULL */
    int64_t room;       /* for so many more ads in all */

    /* Of the type in hand. */
    int64_t room_for_type;
    struct attr_set projection;
    struct expr *late_constraint; /* for ads that are made here */
    struct evaluator *evaluator;
};

/* A query of several types may have MachineRequirements and the like, in place of the common attribute. */
static attr_id attr_for_type(const struct classad *request, const char *type, attr_id common)
{
    AUTO_FREE char *name = xasprintf("%s%s", type, attr_name(common));
    attr_id own = attr_find(name);
    return own && classad_has(request, own) ? own : common;
}

static int64_t limit_of(const struct classad *request, attr_id attr)
{
    int64_t limit = classad_get_int(request, attr, 0);
    return limit > 0 ? limit : INT64_MAX;
}

static void put_ad(struct answer *answer, const struct classad *ad)
{
    cedar_put_int(answer->call->stream, 1);
    request_put_row(answer->call->stream, ad, &answer->projection);
    answer->room--;
    answer->room_for_type--;
}

static bool offer_ad(struct classad *ad, void *context)
{
    struct answer *answer = context;
    if (answer->room_for_type <= 0 ||
        (answer->daemon && !text_equal_nocase(contact_daemon_of(ad), answer->daemon)))
        return true;
    contact_rewrite(ad, answer->own_address);
    if (!answer->late_constraint ||
        (slot_stands_for_machine(ad) &&
         value_to_bool(eval_expr(answer->evaluator, answer->late_constraint, ad, NULL), false)))
        put_ad(answer, ad);
    struct error ignored;
    return cedar_check(answer->call->stream, &ignored);
}

static const char *projection_text(const struct attr_set *names, struct buffer *out)
{
    (void)request_projection_text(names, out);
    buffer_add_text(out, names->count ? CONTACT_READS : "");
    return buffer_text(out);
}

static bool answer_type(struct answer *answer, struct channel *manager, const char *type, struct error *err)
{
    const struct classad *request = answer->request;
    AUTO_BUFFER struct buffer constraint = {0}, projection = {0};
    request_expression(request, attr_for_type(request, type, ATTR("Requirements")), &constraint);
    request_add_projection(request, attr_for_type(request, type, ATTR("Projection")), &answer->projection);
    answer->room_for_type =
        MIN(answer->room, limit_of(request, attr_for_type(request, type, ATTR("LimitResults"))));
    struct msg_query query = {
        .source = QUERY_POOL,
        .ad_type = text_equal_nocase(type, "Any")    ? ""
                   : text_equal_nocase(type, "Slot") ? "Machine"
                                                     : type,
        .constraint = buffer_text(&constraint),
        .projection = projection_text(&answer->projection, &projection),
        .limit = answer->daemon ? 0 : (uint64_t)answer->room_for_type,
    };
    AUTO_EXPR struct expr *late = NULL;
    bool is_made_here = text_equal_nocase(type, "StartD");
    if (is_made_here) {
        late = expr_parse(constraint.size ? query.constraint : "true", CLASSAD_OLD, err);
        query = (struct msg_query){.source = QUERY_POOL, .ad_type = "Machine", .constraint = FIRST_SLOTS};
    }
    answer->late_constraint = late;
    bool ok = (late || !is_made_here) && client_query(manager, &query, offer_ad, answer, NULL, err);
    answer->late_constraint = NULL;
    attr_set_release(&answer->projection);
    answer->projection = (struct attr_set){0};
    return ok && cedar_check(answer->call->stream, err);
}

static bool read_types(const struct call *call, const struct classad *request, struct strings *types,
                       struct error *err)
{
    const char *implied = ad_type_of_command(call->command);
    strings_split(types, implied ? implied : classad_get_string(request, ATTR("TargetType"), "Any"),
                  LIST_SEPARATORS);
    return types->count <= MOST_TYPES ||
           error_set(err, ERROR_LIMIT, "a query names at most %d types of ad", MOST_TYPES);
}

bool serve_pool_query(struct call *call, struct error *err)
{
    AUTO_AD struct classad *request = cedar_get_ad(call->stream);
    AUTO_STRINGS struct strings types = {0};
    struct address own;
    if (!cedar_finish(call->stream, err) || !read_types(call, request, &types, err) ||
        !address_read_own(call->config, &own, err))
        return false;
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    if (!manager)
        return false;

    enum role role = ROLE_MANAGER;
    AUTO_FREE char *daemon = contact_read(call->target, &role), *own_address = address_format(&own);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct answer answer = {.call = call,
                            .request = request,
                            .own_address = own_address,
                            .daemon = role == ROLE_MANAGER ? NULL : daemon,
                            .room = limit_of(request, ATTR("LimitResults")),
                            .evaluator = evaluator};
    for (size_t i = 0; i < types.count && answer.room > 0; i++)
        if (!answer_type(&answer, manager, types.items[i], err))
            return false;
    cedar_put_int(call->stream, 0);
    return cedar_send(call->stream, err);
}
