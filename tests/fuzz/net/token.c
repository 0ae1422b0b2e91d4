/* Tokens and addresses: whatever parses must print as something that parses to the same. */
#include "net/token.h"

#include <assert.h>

#include "net/address.h"
#include "net/trust.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct error err;
    AUTO_TOKEN struct token token = {0}, again = {0};
    if (token_parse_claims((struct bytes){data, size}, &token, &err)) {
        AUTO_FREE char *printed = token_format(&token);
        assert(token_parse(printed, &again, &err) &&
               scope_limit(again.scope, ROLE_ACCESS) == scope_limit(token.scope, ROLE_ACCESS));
        AUTO_BUFFER struct buffer described = {0};
        token_describe(&token, &described);
        classad_unref(token_ad(&token));
        (void)token_check_time(&token, INT64_MAX, &err);
    }
    AUTO_FREE char *text = xstrndup(data, size);
    struct address address, reread;
    if (address_parse(text, &address, &err)) {
        AUTO_FREE char *printed = address_format(&address);
        assert(address_parse(printed, &reread, &err) && text_equal(address.host, reread.host));
    }
    return 0;
}
