/* A hash index from a 128-bit key to a position in the caller's array. Unlike a GHashTable it
 * stores keys in line, so the millions of cells of a large profile cost no allocation each. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/** All zeroes is an empty index. */
struct index {
    struct index_slot *slots;
    size_t capacity, used;
};

void index_deinit(struct index *index);

/** The position stored for the key. A new key gets, and returns, @next. */
uint32_t index_intern(struct index *index, uint64_t high, uint64_t low, uint32_t next);

#define INDEX_ABSENT UINT32_MAX

/** The position stored for the key, or INDEX_ABSENT. */
uint32_t index_find(const struct index *index, uint64_t high, uint64_t low);
