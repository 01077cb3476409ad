/* Release by scope, for what GLib's g_autoptr and g_autofree do not cover. */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

/** Closes *@fd if it is open, and sets it to -1. */
static inline void fd_clear(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/** Hand a descriptor on with g_steal_fd(). */
#define AUTO_CLOSE __attribute__((cleanup(fd_clear)))

/** Lets `g_autoptr(NAME)` hold a `struct NAME *`, released by NAME_destroy(). */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_AUTOPTR(name)                                                                       \
    static inline void glib_autoptr_cleanup_##name(struct name **pointer)                          \
    {                                                                                              \
        if (*pointer)                                                                              \
            name##_destroy(*pointer);                                                              \
    }                                                                                              \
    typedef struct name *name##_autoptr
// NOLINTEND(bugprone-macro-parentheses)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
