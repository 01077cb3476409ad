#include "cli/limits.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Threads get as much, and libdw alone keeps over 128 KB there. */
enum { STACK_MEGABYTES = 1 };

static rlim_t limit_of(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static bool check(int resource, char option, unsigned megabytes, GError **error)
{
    unsigned long long allowed = limit_of(resource) / 1024, needed = megabytes * 1024ULL;
    return allowed >= needed ||
           fail(error,
                "ulimit -%c is %llu, but whystall needs %llu. Raise it; to limit only a command "
                "that is measured, give it as sh -c 'ulimit -%c %llu; exec COMMAND'",
                option, allowed, needed, option, allowed);
}

bool limits_check(unsigned megabytes, GError **error)
{
    return check(RLIMIT_STACK, 's', STACK_MEGABYTES, error) &&
           check(RLIMIT_AS, 'v', megabytes, error) && check(RLIMIT_DATA, 'd', megabytes, error);
}

static void end_if_out_of_memory(const char *domain, GLogLevelFlags level, const char *message,
                                 void *status)
{
    if (strstr(message, "failed to allocate")) {
        fputs("whystall: out of memory; raise ulimit -v or ulimit -d, or free some\n", stderr);
        _exit(GPOINTER_TO_INT(status));
    }
    g_log_default_handler(domain, level, message, NULL);
}

void limits_guard(int status)
{
    /* Otherwise each thread's heap reserves 64 MB of the address space. */
    if (limit_of(RLIMIT_AS) != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, end_if_out_of_memory,
                      GINT_TO_POINTER(status));
}
