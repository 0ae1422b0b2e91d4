/* Any text as a client's digest, which is read sealed. Its items follow a NUL. */
#include "submit/digest.h"

#include "sink.h"
#include "submit/built_ad.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool take_job(void *cluster, struct classad *ad, struct error *err)
{
    return built_ad_adopt(ad, cluster, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = size ? (const char *)data : "";
    size_t length = strnlen(text, size), skipped = MIN(length + 1, size);
    AUTO_AD struct classad *cluster = classad_new(NULL);
    classad_set_string(cluster, ATTR("Iwd"), "/home/ana");
    classad_set_string(cluster, ATTR("Cmd"), "/bin/sh");
    const struct digest digest = {{text, length}, {text + skipped, size - skipped}, cluster};
    (void)digest_expand(shared_config(), &digest,
                        &(struct submit_sink){reserve, take_cluster, take_job, cluster}, &(struct error){0});
    return 0;
}
