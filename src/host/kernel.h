/* The one seam to the kernel. Whatever touches a PMU, a device, sysfs or the CPU's identity goes
 * through it, so that a test can be any machine. Calls behave as libc's do, and set errno. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/types.h>

struct kernel {
    int (*perf_event_open)(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                           unsigned long flags);
    int (*open)(const char *path, int flags);
    int (*close)(int fd);
    int (*ioctl)(int fd, unsigned long request, void *argument);
    ssize_t (*read)(int fd, void *buffer, size_t size);
    int (*poll)(struct pollfd *fds, nfds_t count, int timeout_ms);
    /** A shared mapping of @fd from offset 0, or MAP_FAILED. */
    void *(*mmap)(int fd, size_t size, int protection);
    int (*munmap)(void *address, size_t size);
    /** The contents of a file in /sys or /proc, stripped of outer blanks, or NULL. g_free() it. */
    char *(*read_text)(const char *path);
    /** The sorted names in a folder, or NULL. g_strfreev() them. */
    char **(*list)(const char *path);
};

extern const struct kernel real_kernel;

/** &real_kernel, unless a test has replaced it. */
extern const struct kernel *kernel;

/** The number that a file in /sys or /proc holds, or @otherwise. */
long long kernel_number(const char *path, long long otherwise);
