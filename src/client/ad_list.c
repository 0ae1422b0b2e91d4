#include "client/ad_list.h"

void ad_list_release(struct ad_list *ads)
{
    VEC_FOREACH (ad, ads)
        classad_unref(*ad);
    VEC_RELEASE(ads);
}

bool ad_list_add(struct classad *ad, void *context)
{
    struct ad_list *ads = context;
    VEC_PUSH(ads, classad_ref(ad));
    return true;
}
