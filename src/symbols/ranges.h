/* A table of address ranges that may nest or overlap: symbols, compilation units, inlined calls. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value; /* the caller's */
    uint64_t reach; /* the highest end so far, in sorted order */
};

/** All zeroes is an empty table. */
struct ranges {
    struct range *items;
    size_t count, capacity;
    size_t sorted; /* how many items ranges_sort() has seen */
};

void ranges_deinit(struct ranges *ranges);

/** Ignores an empty range. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value);

/** Orders the items by start; equal starts stay in the order in which they were added. */
void ranges_sort(struct ranges *ranges);

/** The range that holds @address and starts last, or NULL. */
const struct range *ranges_find(struct ranges *ranges, uint64_t address);

/** The next range that holds @address, going outwards from @inner, or NULL. */
const struct range *ranges_outer(const struct ranges *ranges, const struct range *inner,
                                 uint64_t address);

/** Of the ranges that hold @address, the one with the highest value, or NULL. */
const struct range *ranges_find_highest(struct ranges *ranges, uint64_t address);
