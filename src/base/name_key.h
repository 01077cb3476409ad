/* Matches names as people spell them. */
#pragma once

#include <glib.h>

/** The letters and digits of @name, in lower case. g_free() it. */
static inline char *name_key(const char *name)
{
    char *key = g_malloc(strlen(name) + 1), *end = key;
    for (; *name; name++)
        if (g_ascii_isalnum(*name))
            *end++ = g_ascii_tolower(*name);
    *end = '\0';
    return key;
}
