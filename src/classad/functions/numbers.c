/* Functions on numbers. */
#include <math.h>

#include "base/random.h"
#include "classad/function.h"
#include "classad/operators.h"

BODY(round)
{
    if (call->args[0].type == VALUE_INT)
        return call->args[0];
    struct value number = convert_to_real(call->args[0]);
    if (number.type != VALUE_REAL)
        return ERROR_VALUE;
    if (call->variant == ROUND_TO_EVEN)
        return int_value(int_of_real(rint(number.real)));
    return int_value(int_of_real(call->variant == ROUND_UP ? ceil(number.real) : floor(number.real)));
}

BODY(pow)
{
    struct value base = convert_to_real(call->args[0]), exponent = convert_to_real(call->args[1]);
    if (base.type != VALUE_REAL || exponent.type != VALUE_REAL)
        return ERROR_VALUE;
    double power = pow(base.real, exponent.real);
    if (call->args[0].type == VALUE_INT && call->args[1].type == VALUE_INT && exponent.real >= 0)
        return int_value(int_of_real(power));
    return real_value(power);
}

static struct value round_up_to_multiple(struct evaluator *evaluator, struct value number, struct value step)
{
    static const double negligible = 1e-8;
    struct value real_step = convert_to_real(step);
    if (real_step.type != VALUE_REAL)
        return ERROR_VALUE;
    if (fabs(real_step.real) <= negligible)
        return number;
    if (number.type != VALUE_INT || step.type != VALUE_INT)
        return real_value(ceil(convert_to_real(number).real / real_step.real) * real_step.real);
    struct value raised = int_value((int64_t)((uint64_t)number.integer + (uint64_t)step.integer - 1));
    return operate(evaluator, OP_TIMES, operate(evaluator, OP_DIVIDE, raised, step), step);
}

/* Given a list: its first item that is large enough, or else a multiple of its last. */
BODY(quantize)
{
    struct value wanted = convert_to_real(call->args[0]), step = call->args[1];
    if (wanted.type != VALUE_REAL)
        return ERROR_VALUE;
    if (step.type == VALUE_LIST) {
        const struct value_list *list = step.list;
        step = int_value(0);
        for (size_t i = 0; i < list->count; i++) {
            step = evaluate_item(call->evaluator, list, i);
            struct value size = convert_to_real(step);
            if (size.type != VALUE_REAL)
                return ERROR_VALUE;
            if (size.real >= wanted.real)
                return step;
        }
    }
    return round_up_to_multiple(call->evaluator, call->args[0], step);
}

BODY(random)
{
    enum {
        STEPS_PER_SYSTEM_CALL = 32
    };
    struct value bound = call->count ? call->args[0] : real_value(1);

    call->evaluator->was_volatile = true;
    if (bound.type == VALUE_BOOL || value_to_real(bound, 0) <= 0 ||
        !evaluator_spend(call->evaluator, STEPS_PER_SYSTEM_CALL))
        return ERROR_VALUE;
    uint64_t bits = random_u64();
    if (bound.type == VALUE_INT)
        return int_value((int64_t)(bits % (uint64_t)bound.integer));
    return real_value(bound.real * ((double)(bits >> 11) * 0x1p-53));
}
