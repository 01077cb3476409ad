#include "memory/buffer.h"

#include "host/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define ALIGNMENT (2 * MIB)

bool buffer_init(struct buffer *buffer, size_t bytes, enum page_size pages, GError **error)
{
    char *mapping =
        mmap(NULL, bytes + ALIGNMENT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return fail_errno(error, errno, "cannot map %zu MB to measure memory with", bytes / MIB);
    /* The slack before the data keeps it from merging with another mapping in smaps. */
    *buffer = (struct buffer){mapping + ALIGNMENT - (uintptr_t)mapping % ALIGNMENT, bytes, mapping};
    madvise(buffer->data, bytes, pages == PAGES_HUGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    /* Or a fork by another thread would make every page fault again. */
    madvise(buffer->data, bytes, MADV_DONTFORK);
    return true;
}

void buffer_deinit(struct buffer *buffer)
{
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->bytes + ALIGNMENT);
    *buffer = (struct buffer){0};
}

void buffer_touch(const struct buffer *buffer)
{
    /* One call is faster than a fault per page, but needs Linux 5.14. */
    madvise(buffer->data, buffer->bytes, MADV_POPULATE_WRITE);
    /* Pages that differ cannot be merged by a hypervisor. */
    for (size_t offset = 0; offset < buffer->bytes; offset += 4 * KIB)
        *(char **)(buffer->data + offset) = buffer->data + offset;
}

/** The number after the first @label in @text, or NAN. */
static double number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? g_ascii_strtod(found + strlen(label), NULL) : NAN;
}

double buffer_huge_share(const struct buffer *buffer)
{
    g_autofree char *maps = kernel->read_text("/proc/self/smaps");
    g_autofree char *start = g_strdup_printf("\n%08" PRIxPTR "-", (uintptr_t)buffer->data);
    double kilobytes = number_after(maps ? strstr(maps, start) : NULL, "AnonHugePages:");
    return fmax(kilobytes * KIB / buffer->bytes, 0);
}

struct cgroup_files {
    const char *root, *limits[2], *usage, *reclaimable;
};

static const struct cgroup_files cgroup_v1 = {
    "/sys/fs/cgroup/memory",
    {"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
    "memory.usage_in_bytes",
    "\ntotal_inactive_file ",
};
static const struct cgroup_files cgroup_v2 = {
    "/sys/fs/cgroup", {"memory.max", "memory.high"}, "memory.current", "\ninactive_file "};

static char *read_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return kernel->read_text(path);
}

static double number_in(const char *folder, const char *name)
{
    g_autofree char *text = read_in(folder, name);
    return text && g_ascii_isdigit(*text) ? g_ascii_strtod(text, NULL) : NAN;
}

/** The least room in cgroup @path and its ancestors. A container sees only some of them. */
static double cgroup_headroom(const struct cgroup_files *files, const char *path)
{
    g_autofree char *folder = g_build_filename(files->root, path, NULL);
    g_autofree char *stat = read_in(folder, "memory.stat");
    double limit = fmin(number_in(folder, files->limits[0]), number_in(folder, files->limits[1]));
    double used = number_in(folder, files->usage) - fmax(number_after(stat, files->reclaimable), 0);
    double room = limit - fmax(used, 0);
    g_autofree char *parent = g_path_get_dirname(path);
    return strcmp(parent, path) == 0 ? room : fmin(room, cgroup_headroom(files, parent));
}

static double cgroups_headroom(void)
{
    g_autofree char *text = kernel->read_text("/proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    double room = NAN;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (!*fields[1] || strstr(fields[1], "memory")))
            room = fmin(room, cgroup_headroom(*fields[1] ? &cgroup_v1 : &cgroup_v2, fields[2]));
    }
    return room;
}

static double limit_headroom(int resource, const char *usage_label)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return NAN;
    g_autofree char *status = kernel->read_text("/proc/self/status");
    return (double)limit.rlim_cur - number_after(status, usage_label) * KIB;
}

size_t memory_headroom(void)
{
    g_autofree char *info = kernel->read_text("/proc/meminfo");
    double room = fmin(number_after(info, "MemAvailable:") * KIB, cgroups_headroom());
    room = fmin(room, limit_headroom(RLIMIT_AS, "VmSize:"));
    room = fmin(room, limit_headroom(RLIMIT_DATA, "VmData:"));
    return (size_t)fmax(room, 0);
}
