/* A program's output gives the same ads however it is cut up, and as an inventory it gives a sound resource.
 */
#include "execute/cron/cron_output.h"

#include <assert.h>

#include "classad/print.h"
#include "execute/slots/slot_items.h"

static void describe(struct classad *ad, const char *tag, void *out)
{
    classad_print_long(ad, NULL, out);
    buffer_add_text(out, tag);
}

static char *read_in_two(struct bytes text, size_t cut)
{
    struct buffer ads = {0};
    struct cron_output output = {.prefix = "", .on_ad = describe, .context = &ads};
    cron_output_feed(&output, (struct bytes){text.data, cut});
    cron_output_feed(&output, (struct bytes){text.data + cut, text.size - cut});
    cron_output_finish(&output);
    cron_output_release(&output);
    return buffer_take(&ads);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {(const char *)data, size};
    AUTO_FREE char *whole = read_in_two(text, 0), *halves = read_in_two(text, size / 2);
    assert(text_equal(whole, halves));

    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("STARTD", "NUM_CPUS = 1\nMEMORY = 9\n", &err);
    struct inventory inventory = {0};
    if (config && inventory_load(&inventory, config, 1, 1, &err)) {
        struct resource *gpus = inventory_declare(&inventory, "GPUs", &err);
        (void)resource_read_ad(gpus, text, &err);
        inventory_drop_offline(&inventory, config);
        assert(gpus->detected.count ? gpus->whole.amount == (int64_t)gpus->whole.ids.count
                                    : gpus->whole.amount >= 0);
        AUTO_AD struct classad *ad = classad_new(NULL);
        items_describe_machine(&inventory, ad);
    }
    inventory_release(&inventory);
    return 0;
}
