#include "gpu/listing.h"

static void divide_memory(struct gpu *gpu, int64_t parts)
{
    for (size_t i = 0; i < gpu->properties.count; i++) {
        const char *amount = text_after(gpu->properties.items[i], "GlobalMemoryMb=");
        if (!amount)
            continue;
        long long whole = strtoll(amount, NULL, 10);
        free(gpu->properties.items[i]);
        gpu->properties.items[i] = xasprintf("GlobalMemoryMb=%lld", whole / parts);
        VEC_PUSH(&gpu->properties, xasprintf("DeviceMemoryMb=%lld", whole));
    }
}

static void print_detected(const struct gpu_listing *listing, const struct gpus *gpus, struct buffer *out)
{
    AUTO_STRINGS struct strings ids = {0};
    size_t repeats = (size_t)listing->repeats;
    for (size_t i = 0; i < gpus->count * repeats; i++)
        VEC_PUSH(&ids, gpu_id(&gpus->items[listing->is_packed ? i / repeats : i % gpus->count],
                              listing->naming, listing->prefix));
    AUTO_BUFFER struct buffer joined = {0};
    strings_join(&ids, ", ", &joined);
    const char *quote = listing->is_for_config || !ids.count ? "" : "\"";
    if (!listing->is_for_cron)
        buffer_printf(out, "Detected%s=%s%s%s\n", listing->tag, quote, ids.count ? joined.data : "0", quote);
    if (listing->is_for_config)
        buffer_printf(out, "NUM_DETECTED_%s=%zu\n", listing->tag, gpus->count);
}

static bool is_common(const struct gpu_listing *listing, const struct gpus *gpus, const char *property)
{
    VEC_FOREACH (gpu, gpus)
        if (!strings_contain(&gpu->properties, property))
            return false;
    return !listing->is_mixed;
}

/* With no id, those that all have in common. */
static void print_properties(const struct gpu_listing *listing, const struct gpus *gpus,
                             const struct gpu *gpu, const char *id, struct buffer *out)
{
    AUTO_FREE char *name = xstrdup(id ?: listing->is_flat ? listing->prefix : "Common");
    text_make_name(name);
    AUTO_BUFFER struct buffer text = {0};
    if (id && !listing->is_flat)
        buffer_printf(&text, "id=\"%s\"; ", id);
    VEC_FOREACH (property, &gpu->properties)
        if (is_common(listing, gpus, *property) == !id)
            buffer_printf(&text, "%s%s%s", listing->is_flat ? name : "", *property,
                          listing->is_flat ? "\n" : "; ");
    if (listing->is_flat)
        buffer_add_text(out, buffer_text(&text));
    else if (text.size)
        buffer_printf(out, "%s=[ %s]\n", name, text.data);
}

void gpu_listing_print(const struct gpu_listing *listing, struct gpus *gpus, struct buffer *out)
{
    print_detected(listing, gpus, out);
    if (!gpus->count || !gpus->items[0].properties.count)
        return;
    VEC_FOREACH (gpu, gpus) {
        if (listing->divides_memory)
            divide_memory(gpu, listing->repeats);
        strings_sort(&gpu->properties);
    }
    print_properties(listing, gpus, &gpus->items[0], NULL, out);
    VEC_FOREACH (gpu, gpus) {
        AUTO_FREE char *id = gpu_id(gpu, listing->naming, listing->prefix);
        print_properties(listing, gpus, gpu, id, out);
    }
}
