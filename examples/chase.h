/* A pointer chase: each load needs the one before it. The twins' lists fit in L1. */
#pragma once

#include "example.h"

#include <unistd.h>

struct node {
    _Alignas(64) struct node *next;
};

KERNEL const struct node *chase(const struct node *node, uint64_t steps)
{
    for (uint64_t i = 0; i < steps; i++)
        node = node->next;
    return node;
}

static inline size_t second_level_bytes(void)
{
    long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return bytes > 0 ? bytes : 1 << 20;
}

/** Links @bytes of nodes into one random cycle, and follows it. */
static inline uint64_t chase_through(size_t bytes, uint64_t steps)
{
    size_t count = bytes / sizeof(struct node);
    struct node *nodes = allocate(bytes);
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        size_t other = i ? next_random(&state) % i : 0;
        nodes[i].next = nodes[other].next;
        nodes[other].next = &nodes[i];
    }
    return chase(nodes, steps) - nodes;
}
