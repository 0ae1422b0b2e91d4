#include "execute/machine/machine_ad.h"

#include "base/clock.h"
#include "base/file.h"
#include "execute/slots/slot_items.h"

enum {
    CPUINFO_BYTES = 16 * 1024 /* holds the first processor's entry */
};

static void copy_settings(struct classad *ad, const struct config *config)
{
    static const struct {
        const char *attribute, *macro;
        bool is_number;
    } rows[] = {
        {"Arch", "ARCH", false},
        {"OpSys", "OPSYS", false},
        {"OpSysAndVer", "OPSYSANDVER", false},
        {"OpSysLegacy", "OPSYSLEGACY", false},
        {"OpSysLongName", "OPSYSLONGNAME", false},
        {"OpSysName", "OPSYSNAME", false},
        {"OpSysShortName", "OPSYSSHORTNAME", false},
        {"OpSysMajorVer", "OPSYSMAJORVER", true},
        {"OpSysVer", "OPSYSVER", true},
        {"UtsnameMachine", "UTSNAME_MACHINE", false},
        {"UtsnameNodename", "UTSNAME_NODENAME", false},
        {"UtsnameRelease", "UTSNAME_RELEASE", false},
        {"UtsnameSysname", "UTSNAME_SYSNAME", false},
        {"UtsnameVersion", "UTSNAME_VERSION", false},
        {"UidDomain", "UID_DOMAIN", false},
        {"FileSystemDomain", "FILESYSTEM_DOMAIN", false},
        {"COLLECTOR_HOST_STRING", "COLLECTOR_HOST", false},
        {"DetectedCpus", "DETECTED_CPUS", true},
        {"DetectedMemory", "DETECTED_MEMORY", true},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *text = config_lookup(config, rows[i].macro);
        int64_t number = 0;
        if (text && !rows[i].is_number)
            classad_set_string(ad, attr_of(rows[i].attribute), text);
        else if (text && text_to_int(text, &number))
            classad_set_int(ad, attr_of(rows[i].attribute), number);
    }
}

static bool has_all(const struct strings *flags, const char *wanted)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, wanted, " ");
    VEC_FOREACH (name, &names)
        if (!strings_contain(flags, *name))
            return false;
    return true;
}

static void describe_flags(struct classad *ad, const char *list)
{
    static const char *const published[] = {"avx",     "avx2",   "avx512_vnni", "avx512dq",
                                            "avx512f", "sse4_1", "sse4_2",      "ssse3"};
    /* What each level of the x86-64 ABI adds to the one before. */
    static const char *const levels[] = {
        "cmov cx8 fpu fxsr mmx sse sse2", "cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3",
        "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave", "avx512bw avx512cd avx512dq avx512f avx512vl"};
    AUTO_STRINGS struct strings flags = {0};
    strings_split(&flags, list, " ");
    for (size_t i = 0; i < COUNT_OF(published); i++)
        if (strings_contain(&flags, published[i]))
            classad_set_bool(ad, attr_printf("has_%s", published[i]), true);
    for (size_t i = 0; i < COUNT_OF(levels) && has_all(&flags, levels[i]); i++) {
        AUTO_FREE char *level = xasprintf("x86_64-v%zu", i + 1);
        classad_set_string(ad, ATTR("Microarch"), level);
    }
}

static void describe_processor(struct classad *ad)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error unread;
    (void)file_read("/proc/cpuinfo", CPUINFO_BYTES, &text, &unread);
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, buffer_text(&text), "\n");
    VEC_FOREACH (line, &lines) {
        char *colon = strchr(*line, ':');
        if (!colon)
            continue;
        *colon = '\0';
        const char *name = text_trim(*line), *value = text_trim(colon + 1);
        if (text_equal(name, "cpu family"))
            classad_set_int(ad, ATTR("CpuFamily"), strtoll(value, NULL, 10));
        else if (text_equal(name, "model"))
            classad_set_int(ad, ATTR("CpuModelNumber"), strtoll(value, NULL, 10));
        else if (text_equal(name, "model name"))
            classad_set_string(ad, ATTR("CpuModel"), value);
        else if (text_equal(name, "cache size"))
            classad_set_int(ad, ATTR("CpuCacheSize"), strtoll(value, NULL, 10));
        if (text_equal(name, "flags")) {
            describe_flags(ad, value);
            return;
        }
    }
}

static void describe_resources(struct classad *ad, const struct inventory *inventory)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < inventory->count; i++) {
        const struct resource *resource = &inventory->items[i];
        buffer_printf(&names, i ? " %s" : "%s", resource->name);
        if (i == RESOURCE_CPUS)
            classad_set_real(ad, resource->total, (double)resource->whole.amount);
        else if (!classad_has(ad, resource->total))
            classad_set_int(ad, resource->total, resource->whole.amount);
        if (i >= RESOURCE_GPUS)
            classad_set_int(ad, resource_attr("Detected", resource), resource->whole.amount);
    }
    classad_set_string(ad, ATTR("MachineResources"), buffer_text(&names));
}

void machine_ad_describe(struct execute *execute)
{
    struct classad *ad = execute->ad;
    service_describe(execute->service, "Machine", ad);
    classad_set_string(ad, ATTR("TargetType"), "Job");
    classad_copy_attr(ad, ATTR("StartdIpAddr"), ad, ATTR("MyAddress"));
    classad_set_int(ad, ATTR("DaemonLastReconfigTime"), clock_wall_seconds());
    classad_set_bool(ad, ATTR("HasFileTransfer"), true);
    classad_set_bool(ad, ATTR("HasPerFileEncryption"), true);
    classad_set_bool(ad, ATTR("HasJobDeferral"), true);
    classad_set_bool(ad, ATTR("HasReconnect"), true);
    classad_set_bool(ad, ATTR("AcceptedWhileDraining"), false);
    classad_set_real(ad, ATTR("CurrentRank"), 0);
    classad_set_int(ad, ATTR("RetirementTimeRemaining"), 0);
    health_describe(&execute->health, ad);
    copy_settings(ad, execute->service->config);
    describe_processor(ad);
    describe_resources(ad, &execute->inventory);
    items_describe_machine(&execute->inventory, ad);
}
