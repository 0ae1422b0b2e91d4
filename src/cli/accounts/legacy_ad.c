#include "cli/accounts/legacy_ad.h"

#include <ctype.h>

#include "base/text.h"
#include "classad/eval.h"

struct classad *legacy_ad_join(const struct ad_list *ads)
{
    struct classad *whole = classad_new(NULL);
    classad_set_int(whole, ATTR("NumSubmittors"), (int64_t)ads->count);
    for (size_t i = 0; i < ads->count; i++) {
        classad_copy_attr(whole, ATTR("LastUpdate"), ads->items[i], ATTR("LastUpdate"));
        attr_id attr = 0;
        for (size_t at = 0; (attr = classad_next(ads->items[i], &at));) {
            attr_id numbered = attr_printf("%s%zu", attr_name(attr), i + 1);
            if (numbered)
                classad_copy_attr(whole, numbered, ads->items[i], attr);
        }
    }
    return whole;
}

void legacy_ad_split(struct classad *ad, struct ad_list *ads)
{
    int64_t count = MIN(classad_get_int(ad, ATTR("NumSubmittors"), -1), (int64_t)classad_own_count(ad));
    if (count < 0) {
        VEC_PUSH(ads, classad_ref(ad));
        return;
    }
    size_t first = ads->count;
    for (int64_t i = 0; i < count; i++) {
        VEC_PUSH(ads, classad_new(NULL));
        classad_copy_attr(ads->items[ads->count - 1], ATTR("LastUpdate"), ad, ATTR("LastUpdate"));
    }
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(ad, &at));) {
        const char *name = attr_name(attr);
        size_t length = strlen(name);
        while (length && isdigit((unsigned char)name[length - 1]))
            length--;
        int64_t number = 0;
        attr_id plain = attr_intern(name, length);
        if (plain && text_to_int(name + length, &number) && number >= 1 && number <= count)
            classad_copy_attr(ads->items[first + (size_t)number - 1], plain, ad, attr);
    }
}
