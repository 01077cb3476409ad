#include "host/kernel.h"

#include "base/order.h"

#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int real_perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                                unsigned long flags)
{
    return syscall(SYS_perf_event_open, attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
}

static int real_open(const char *path, int flags)
{
    return open(path, flags | O_CLOEXEC);
}

static int real_ioctl(int fd, unsigned long request, void *argument)
{
    return ioctl(fd, request, argument);
}

static void *real_mmap(int fd, size_t size, int protection)
{
    return mmap(NULL, size, protection, MAP_SHARED, fd, 0);
}

static char *real_read_text(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static char **real_list(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return NULL;
    GPtrArray *names = g_ptr_array_new();
    for (const char *name; (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, order_strings);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, false);
}

const struct kernel real_kernel = {
    .perf_event_open = real_perf_event_open,
    .open = real_open,
    .close = close,
    .ioctl = real_ioctl,
    .read = read,
    .poll = poll,
    .mmap = real_mmap,
    .munmap = munmap,
    .read_text = real_read_text,
    .list = real_list,
};

const struct kernel *kernel = &real_kernel;

long long kernel_number(const char *path, long long otherwise)
{
    g_autofree char *text = kernel->read_text(path);
    return text ? g_ascii_strtoll(text, NULL, 0) : otherwise;
}
