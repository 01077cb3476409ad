/* What each process has mapped where. */
#pragma once

#include "symbols/locator.h"

struct mapped {
    struct mapping mapping;
    uint32_t module; /* 0 until the caller has opened it */
};

struct address_spaces *address_spaces_create(void);
void address_spaces_destroy(struct address_spaces *spaces);

/** Copies @mapping in, in place of whatever it overlaps. */
void address_spaces_map(struct address_spaces *spaces, int32_t pid, const struct mapping *mapping);
void address_spaces_fork(struct address_spaces *spaces, int32_t parent, int32_t child);
void address_spaces_forget(struct address_spaces *spaces, int32_t pid);

/** NULL if nothing is mapped there. The result lasts until @pid's mappings change. */
struct mapped *address_spaces_find(struct address_spaces *spaces, int32_t pid, uint64_t address);
