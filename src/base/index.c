#include "base/index.h"

#include <glib.h>
#include <stdbool.h>

struct index_slot {
    uint64_t high, low;
    uint32_t position;
    bool used;
};

void index_deinit(struct index *index)
{
    g_free(index->slots);
    *index = (struct index){0};
}

static struct index_slot *probe(const struct index *index, uint64_t high, uint64_t low)
{
    uint64_t hash = (high * 0x9e3779b97f4a7c15U ^ low) * 0xd6e8feb86659fd93U;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    for (size_t at = hash >> 32;; at++) {
        struct index_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->used || (slot->high == high && slot->low == low))
            return slot;
    }
}

static void grow(struct index *index)
{
    struct index old = *index;
    index->capacity = MAX(64, 2 * old.capacity);
    index->slots = g_new0(struct index_slot, index->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *probe(index, old.slots[i].high, old.slots[i].low) = old.slots[i];
    g_free(old.slots);
}

uint32_t index_intern(struct index *index, uint64_t high, uint64_t low, uint32_t next)
{
    if (4 * index->used >= 3 * index->capacity)
        grow(index);
    struct index_slot *slot = probe(index, high, low);
    if (!slot->used) {
        *slot = (struct index_slot){high, low, next, true};
        index->used++;
    }
    return slot->position;
}

uint32_t index_find(const struct index *index, uint64_t high, uint64_t low)
{
    const struct index_slot *slot = index->capacity ? probe(index, high, low) : NULL;
    return slot && slot->used ? slot->position : INDEX_ABSENT;
}
