/* Lists of who may do what: whoever a list allows, the same list denies. Also invitations as users type them.
 */
#include "net/rules.h"

#include <assert.h>

#include "net/invitation.h"
#include "net/trust.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct error err;
    AUTO_FREE char *list = xstrndup(data, size);
    struct invitation invitation;
    if (invitation_parse(list, &invitation, &err)) {
        AUTO_FREE char *printed = invitation_format(&invitation);
        assert(text_equal(printed, list));
    }
    if (strpbrk(list, "$\r\n\\")) /* the macro language has a target of its own */
        return 0;
    AUTO_FREE char *text = xasprintf("UID_DOMAIN = x\nALLOW_DAEMON = %s\nDENY_DAEMON = %s\n", list, list);
    CLEANUP(config_free) struct config *config = config_parse("SCHEDD", text, &err);
    CLEANUP(rules_free) struct rules *rules = config ? rules_new(config, ROLE_ACCESS, &err) : NULL;
    struct strings hosts = {.items = (char *[]){"192.0.2.1", "2001:db8::1", "node.example.org"}, .count = 3};
    assert(!rules ||
           !(rules_grant(rules, &(struct applicant){"ada", "x", true, &hosts}) & PERMISSION_BIT(DAEMON)));
    return 0;
}
