/* ad_list.h: ads that are kept beyond the visit that brought them. */
#pragma once

#include "base/vec.h"
#include "classad/classad.h"

/* It holds a reference to each. A zeroed one is empty. */
struct ad_list {
    struct classad **items;
    size_t count, capacity;
};

void ad_list_release(struct ad_list *ads);
#define AUTO_AD_LIST __attribute__((cleanup(ad_list_release)))

/* A classad_visitor, whose context is the list. */
bool ad_list_add(struct classad *ad, void *context);
