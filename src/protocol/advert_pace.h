/* advert_pace.h: how long a machine gathers changes before it advertises them. A grant may allow longer. */
#pragma once

enum {
    ADVERT_PAUSE_MS = 100,
    ROLLUP_PAUSE_MS = 500, /* for the Child... lists */
};
