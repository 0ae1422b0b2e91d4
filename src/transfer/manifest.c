/* manifest.c: a sealed manifest is a sorted array of 64-bit hashes. It never leaves its machine. */
#include "transfer/manifest.h"

#include "base/clock.h"
#include "base/map.h"

enum {
    BACKDATING_SECONDS = 2
};

static uint64_t fingerprint(const char *name, const struct stat *st)
{
    const uint64_t facts[] = {hash_bytes(name, strlen(name), false), st->st_ino, (uint64_t)st->st_size,
                              (uint64_t)st->st_mtim.tv_sec, (uint64_t)st->st_mtim.tv_nsec};
    return hash_bytes(facts, sizeof facts, false);
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

bool manifest_add(struct buffer *manifest, const char *name, int fd)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {.tv_sec = clock_wall_seconds() - BACKDATING_SECONDS}};
    if (futimens(fd, times) < 0)
        return false;
    if (strchr(name, '/'))
        return true;
    struct stat st;
    if (fstat(fd, &st) < 0)
        return false;
    uint64_t print = fingerprint(name, &st);
    buffer_add(manifest, &print, sizeof print);
    return true;
}

void manifest_seal(struct buffer *manifest)
{
    if (manifest->size)
        qsort(manifest->data, manifest->size / sizeof(uint64_t), sizeof(uint64_t), compare);
}

bool manifest_has(struct bytes manifest, const char *name, const struct stat *st)
{
    uint64_t print = fingerprint(name, st);
    return manifest.size &&
           bsearch(&print, manifest.data, manifest.size / sizeof print, sizeof print, compare);
}
