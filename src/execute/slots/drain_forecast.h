/* drain_forecast.h: what draining a slot would cost, by which the defragmenter chooses. */
#pragma once

#include "execute/slots/slots.h"

/* For a slot that is not dynamic. */
void drain_forecast_publish(struct slot *slot);
