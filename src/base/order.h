/* Comparisons, for sorting. */
#pragma once

#include <string.h>

/** -1, 0 or 1 as the number @a is below, equal to or above @b. Each is evaluated twice. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/** For the elements of an array of strings. */
static inline int order_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}
