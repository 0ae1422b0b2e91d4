/* overview.c: the caller, and the pool as a whole. */
#include "base/version.h"
#include "classad/eval.h"
#include "net/trust.h"
#include "web/census.h"
#include "web/routes.h"
#include "web/sampler.h"
#include "web/series.h"
#include "why/why.h"

bool get_me(struct call *call, struct error *err)
{
    struct channel *access = call_channel(call, ROLE_ACCESS, err);
    AUTO_AD struct classad *totals = NULL;
    if (!access || !client_query(access, &(struct msg_query){.only_totals = true}, NULL, NULL, &totals, err))
        return false;
    (void)call_channel(call, ROLE_MANAGER, &(struct error){0});
    const struct standing *standing = &call->standings[ROLE_ACCESS];
    AUTO_FREE char *user = xstrndup(standing->identity, strcspn(standing->identity, "@"));
    put_text(call->answer, "user", user);
    put_text(call->answer, "via", call->idtoken ? "idtoken" : "link");
    put_bool(call->answer, "can_write", standing->permissions & PERMISSION_BIT(WRITE));
    put_bool(call->answer, "can_administer",
             call->standings[ROLE_MANAGER].permissions & PERMISSION_BIT(ADMINISTRATOR));
    put_text(call->answer, "pool", classad_get_string(totals, ATTR("Name"), NULL));
    put_text(call->answer, "version", KUNTUR_VERSION);
    return true;
}

bool get_pool(struct call *call, struct error *err)
{
    struct channel *access = call_channel(call, ROLE_ACCESS, err);
    struct channel *manager = access ? call_channel(call, ROLE_MANAGER, err) : NULL;
    return manager && census_of_pool(access, manager, call->answer, err);
}

bool get_events(struct call *call, struct error *err)
{
    if (!get_pool(call, err))
        return false;
    event_print("pool", call->answer, &call->text);
    return true;
}

bool get_series(struct call *call, struct error *err)
{
    size_t range = 0;
    if (!choose_word("range", call_parameter(call, "range") ?: "1h", series_ranges, &range, err) ||
        !call_may_read(call, ROLE_ACCESS, err))
        return false;
    sampler_describe_series(call->sampler, range, call->answer);
    return true;
}

bool get_machines(struct call *call, struct error *err)
{
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    return manager && census_of_machines(manager, put_array(call->answer, "machines"), err);
}

bool get_machine_why(struct call *call, struct error *err)
{
    AUTO_WHY struct why why = {0};
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    if (!manager || !why_machine(manager, call->subject, &why, err))
        return false;
    json_object_update_new(call->answer, why_to_json(&why));
    return true;
}
