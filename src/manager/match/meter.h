/* meter.h: how much a submitter, a group or a concurrency limit has in use, and how much it may have. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <sys/queue.h>

/* From the certain to the hoped for. A reading through one ledger includes those before it. */
enum ledger {
    LEDGER_CLAIMED,
    LEDGER_GRANTED,   /* grants that are not settled, and the claims of absent machines */
    LEDGER_EVICTING,  /* what evictions will bring, less what they will take */
    LEDGER_RECALLING, /* likewise for recalls that a class counts on */
    LEDGER_COUNT,
};

struct meter {
    double amounts[LEDGER_COUNT];
    double most; /* INFINITY if there is no limit */

    /* For admission.c. */
    LIST_HEAD(, job_class) held; /* classes that a slot suits, and that wait only for room here */
    struct job_class *keeper;    /* the most deserving of them, for which the room that comes free is kept */
    double kept;
};

/* Quotas are products of decimal fractions. */
#define METER_TOLERANCE 1e-7

static inline double meter_read(const struct meter *meter, enum ledger through)
{
    double sum = 0;
    for (enum ledger ledger = 0; ledger <= through; ledger++)
        sum += meter->amounts[ledger];
    return sum;
}

static inline double meter_room(const struct meter *meter, enum ledger through)
{
    return meter->most + METER_TOLERANCE - meter_read(meter, through);
}

/* Rounds down to a binary fraction, so that amounts add and subtract without error. */
static inline double meter_amount(double amount)
{
    return floor(fmin(fmax(amount, 0), 0x1p40) * 0x1p20) / 0x1p20;
}
