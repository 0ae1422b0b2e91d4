/* Any text as one expression, beside attributes of every type for its functions to work on. */
#include "checks.h"

static const char others[] = "[i = 3; r = 2.5; s = \"a, b,c\"; l = {1, \"x\", r}; n = [a = i]; c = {n, n};"
                             " t = absTime(0, 3600); d = relTime(90); u = i + nothing]";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_NEW, &err);
    if (!expr)
        return 0;
    AUTO_EXPR struct expr *base = expr_parse(others, CLASSAD_NEW, &err);
    AUTO_AD struct classad *ad = classad_flat_copy(expr_as_classad(base));
    classad_set_expr(ad, ATTR("x"), expr);
    check_ad(ad, NULL);
    return 0;
}
