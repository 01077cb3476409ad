#include "host/maps.h"

#include "host/kernel.h"

#include <inttypes.h>
#include <stdio.h>

static void region_clear(void *region)
{
    g_free(((struct region *)region)->path);
}

GArray *maps_read(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = kernel->read_text(path);
    if (!text)
        return NULL;
    GArray *regions = g_array_new(false, false, sizeof(struct region));
    g_array_set_clear_func(regions, region_clear);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct region region = {0};
        char mode[5];
        unsigned major, minor;
        int name = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &region.start, &region.end, mode, &region.offset, &major, &minor, &region.inode,
                   &name) < 7)
            continue;
        region.device = (uint64_t)major << 32 | minor;
        region.readable = mode[0] == 'r';
        region.writable = mode[1] == 'w';
        region.executable = mode[2] == 'x';
        region.shared = mode[3] == 's';
        region.path = line[name] ? g_strdup(line + name) : NULL;
        g_array_append_val(regions, region);
    }
    return regions;
}
