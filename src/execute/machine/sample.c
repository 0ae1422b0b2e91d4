#include "execute/machine/sample.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "cgroup/files.h"

enum {
    FEWEST_INODES = 64,
    /* A machine is short when less than this share of its memory can be had. */
    SHORTAGE_DIVISOR = 20,
    MEMINFO_BYTES = 16 * 1024
};

static int64_t meminfo_kb(const struct buffer *meminfo, const char *label)
{
    int64_t kb = figure_in(buffer_text(meminfo), label);
    return MAX(kb, 0);
}

static struct buffer read_meminfo(void)
{
    struct buffer meminfo = {0};
    (void)file_read("/proc/meminfo", MEMINFO_BYTES, &meminfo, &(struct error){0});
    return meminfo;
}

bool sample_memory_is_short(void)
{
    AUTO_BUFFER struct buffer meminfo = read_meminfo();
    return meminfo_kb(&meminfo, "MemAvailable:") < meminfo_kb(&meminfo, "MemTotal:") / SHORTAGE_DIVISOR;
}

int64_t sample_virtual_memory_kb(void)
{
    struct sysinfo system = {0};
    (void)sysinfo(&system);
    return (int64_t)((system.totalram + system.totalswap) * system.mem_unit / 1024);
}

/* ramfs, and tmpfs with no size, do not count their blocks: the only limit is memory. */
static void measure_unlimited(const struct statfs *disk, struct sample *sample)
{
    AUTO_BUFFER struct buffer meminfo = read_meminfo();
    sample->size_kb = meminfo_kb(&meminfo, "MemTotal:");
    sample->free_kb = meminfo_kb(&meminfo, "MemAvailable:");
    sample->used_kb = disk->f_type == TMPFS_MAGIC
                          ? meminfo_kb(&meminfo, "Shmem:")
                          : MAX(meminfo_kb(&meminfo, "Unevictable:") - meminfo_kb(&meminfo, "Mlocked:"), 0);
}

/* An overlay hides its upper layer's type, and on a diskless node its path too. But it passes on the question
 * of where a file's blocks lie, which only file systems without a disk, and ZFS, cannot answer. */
static bool overlay_is_in_ram(int file, int64_t size_kb)
{
    struct fiemap blocks = {.fm_length = FIEMAP_MAX_OFFSET};
    return ioctl(file, FS_IOC_FIEMAP, &blocks) < 0 && errno == EOPNOTSUPP &&
           size_kb <= sample_virtual_memory_kb();
}

static void try_writing(const char *execute_dir, const struct statfs *disk, struct sample *sample)
{
    AUTO_FREE char *path = path_join(execute_dir, ".probe");
    AUTO_FD int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    bool is_written = file >= 0 && fd_write_all(file, "", 1);
    if (!is_written && (errno == ENOSPC || errno == EDQUOT))
        sample->free_kb = 0;
    else if (!is_written)
        error_fill_from_errno(&sample->fault, "cannot write to the disk at EXECUTE (%s)", execute_dir);
    if (file >= 0 && disk->f_type == OVERLAYFS_SUPER_MAGIC)
        sample->is_in_ram = overlay_is_in_ram(file, sample->size_kb);
    (void)unlink(path);
}

static void sample_disk(const struct sample_request *request, struct sample *sample)
{
    const char *path = request->execute_dir;
    struct statfs disk;
    *sample->fault.text = '\0';
    if (statfs(path, &disk) < 0 || access(path, W_OK | X_OK) < 0) {
        error_fill_from_errno(&sample->fault, "cannot write to the disk at EXECUTE (%s)", path);
        return;
    }
    int64_t block = disk.f_frsize;
    sample->size_kb = (int64_t)disk.f_blocks * block / 1024;
    sample->free_kb = (int64_t)disk.f_bavail * block / 1024;
    sample->used_kb = (int64_t)(disk.f_blocks - disk.f_bfree) * block / 1024;
    sample->lacks_inodes = disk.f_files && disk.f_ffree < FEWEST_INODES;
    if (disk.f_type != OVERLAYFS_SUPER_MAGIC)
        sample->is_in_ram = disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC;
    if (!disk.f_blocks)
        measure_unlimited(&disk, sample);
    if (request->is_thorough)
        try_writing(path, &disk, sample);
}

/* A terminal's time of access is that of its last input. */
static int64_t last_use(const char *pattern, int64_t latest)
{
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return latest;
    struct stat device;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (stat(found.gl_pathv[i], &device) == 0)
            latest = MAX(latest, device.st_atime);
    globfree(&found);
    return latest;
}

static void sample_terminals(const struct sample_request *request, struct sample *sample)
{
    int64_t booted_at = clock_wall_seconds() - clock_steady_ms() / 1000;
    sample->console_used_at = last_use("/dev/tty[0-9]*", sample->console_used_at ?: booted_at);
    VEC_FOREACH (name, &request->console_devices) {
        AUTO_FREE char *path = path_join("/dev", *name);
        sample->console_used_at = last_use(path, sample->console_used_at);
    }
    sample->keyboard_used_at =
        last_use("/dev/pts/[0-9]*", MAX(sample->keyboard_used_at, sample->console_used_at));
}

void sample_take(const struct sample_request *request, struct sample *sample)
{
    sample_disk(request, sample);
    (void)getloadavg(&sample->load, 1);
    if (request->is_thorough)
        sample_terminals(request, sample);
}
