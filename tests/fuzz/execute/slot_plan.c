/* Whatever a slot type and a resource say, the slots never hold more than the machine has. */
#include <assert.h>

#include "execute/slots/slot_plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *line = xstrndup((const char *)data, size);
    line[strcspn(line, "$\r\n\\")] = '\0';
    char *resource = strchrnul(line, '|');
    if (*resource)
        *resource++ = '\0';
    AUTO_FREE char *text = xasprintf("NUM_CPUS = 8\nMEMORY = 999\nSLOT_TYPE_1 = %s\nNUM_SLOTS_TYPE_1 = 3\n"
                                     "NUM_SLOTS_TYPE_2 = 2\nMACHINE_RESOURCE_Tokens = %s\n",
                                     line, resource);
    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("STARTD", text, &err);
    struct inventory inventory = {0};
    struct slot_plan plan = {0};
    if (config && inventory_load(&inventory, config, 5000, 70, &err) &&
        slot_plan_make(&plan, config, &inventory, &err)) {
        for (size_t i = 0; i < inventory.count; i++) {
            int64_t sum = 0;
            VEC_FOREACH (slot, &plan) {
                assert(slot->portions[i].amount >= 0);
                sum += slot->portions[i].amount;
            }
            assert(sum <= inventory.items[i].whole.amount);
        }
    }
    slot_plan_release(&plan, &inventory);
    inventory_release(&inventory);
    return 0;
}
