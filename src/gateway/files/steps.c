#include "gateway/files/steps.h"

#include "base/text.h"
#include "classad/eval.h"

enum {
    LEAVE_PENDING = 0,
    LEAVE_FOR_ALL = 2,
    VERDICT_GOOD = 0,
    VERDICT_BAD = -1,
    PATIENCE_SECONDS = 300 /* the least that a client accepts */
};

static bool send_result(struct cedar *stream, int result, const struct error *trouble, struct error *err)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_int(ad, ATTR("Result"), result);
    if (trouble) {
        AUTO_BUFFER struct buffer reason = {0};
        text_add_harmless(&reason, bytes_of_text(trouble->text));
        classad_set_string(ad, ATTR("HoldReason"), buffer_text(&reason));
    }
    cedar_put_ad(stream, ad, NULL);
    return cedar_send(stream, err);
}

static bool take_result(struct cedar *stream, int wanted, struct error *err)
{
    int64_t result = 0;
    do {
        AUTO_AD struct classad *ad = cedar_get_ad(stream);
        if (!cedar_finish(stream, err))
            return false;
        result = classad_get_int(ad, ATTR("Result"), VERDICT_BAD);
        if (result != wanted && result != LEAVE_PENDING)
            return error_set(err, ERROR_INVALID, "the client gave up the transfer: %s",
                             classad_get_string(ad, ATTR("HoldReason"), "it gave no reason"));
    } while (result != wanted);
    return true;
}

static bool ask_leave(struct cedar *stream, struct error *err)
{
    cedar_put_int(stream, PATIENCE_SECONDS);
    return cedar_send(stream, err) && take_result(stream, LEAVE_FOR_ALL, err);
}

static bool give_leave(struct cedar *stream, struct error *err)
{
    (void)cedar_get_int(stream);
    return cedar_finish(stream, err) && send_result(stream, LEAVE_FOR_ALL, NULL, err);
}

bool steps_exchange_leave(struct cedar *stream, bool is_sender, struct error *err)
{
    return is_sender ? ask_leave(stream, err) && give_leave(stream, err)
                     : give_leave(stream, err) && ask_leave(stream, err);
}

bool steps_send_verdict(struct cedar *stream, const struct error *trouble, struct error *err)
{
    return send_result(stream, trouble ? VERDICT_BAD : VERDICT_GOOD, trouble, err);
}

bool steps_take_verdict(struct cedar *stream, struct error *err)
{
    return take_result(stream, VERDICT_GOOD, err);
}
