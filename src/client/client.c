#include "client/client.h"

#include "net/address.h"
#include "protocol/rows.h"

bool client_query(struct channel *channel, const struct msg_query *query, classad_visitor *visit,
                  void *context, struct classad **summary, struct error *err)
{
    if (!channel_send(channel, MSG_FROM(query, *query), err))
        return false;
    for (bool stopped = false; !stopped;) {
        const struct message *answer = channel_receive(channel, err);
        if (!answer)
            return false;
        if (answer->type == MSG_ROWS_END) {
            if (summary)
                *summary = classad_ref(answer->rows_end.summary);
            return true;
        }
        if (answer->type != MSG_ROWS)
            return message_unexpected(answer, err);
        if (!rows_read(answer->rows.ads, visit, context, &stopped, err))
            return false;
    }
    if (summary)
        *summary = classad_new(NULL);
    return true;
}

static bool keep_first(struct classad *ad, void *context)
{
    struct classad **first = context;
    if (!*first)
        *first = classad_ref(ad);
    return true;
}

bool client_query_first(struct channel *channel, struct msg_query query, struct classad **first,
                        struct error *err)
{
    AUTO_AD struct classad *found = NULL;
    query.limit = 1;
    if (!client_query(channel, &query, keep_first, (void *)&found, NULL, err))
        return false;
    *first = TAKE(found);
    return true;
}

const struct message *client_call(struct channel *channel, const struct message *request,
                                  enum message_type answer, struct error *err)
{
    return channel_send(channel, request, err) ? channel_expect(channel, answer, err) : NULL;
}

const struct message *client_vouch(struct channel *channel, struct msg_vouch caller, struct error *err)
{
    /* A caller on this host is, to another, where this host is. */
    struct address address;
    if (!channel_is_local(channel) && address_parse(caller.address, &address, &(struct error){0}) &&
        address_is_loopback(&address))
        caller.address = "";
    return client_call(channel, MSG_FROM(vouch, caller), MSG_PONG, err);
}

static bool change_jobs(struct channel *channel, const struct message *request, struct msg_acted *result,
                        struct error *err)
{
    const struct message *answer = client_call(channel, request, MSG_ACTED, err);
    if (answer)
        *result = answer->acted;
    return answer != NULL;
}

bool client_act(struct channel *channel, const struct msg_act *request, struct msg_acted *result,
                struct error *err)
{
    return change_jobs(channel, MSG_FROM(act, *request), result, err);
}

bool client_edit(struct channel *channel, const struct msg_edit *request, struct msg_acted *result,
                 struct error *err)
{
    return change_jobs(channel, MSG_FROM(edit, *request), result, err);
}
