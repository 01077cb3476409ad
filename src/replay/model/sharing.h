/* Finds cache lines that threads take from each other: lines that bursts of different threads write
 * often, by turns. Addresses here include their process, as struct hierarchy makes them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { WRITTEN_LINES = 1024, SHARED_LINES = 4096 };

struct line_writer {
    int tid;
    uint64_t bytes; /* a bit for each byte that it wrote */
    uint64_t key;   /* of one of its stores */
};

struct shared_line {
    uint64_t line;
    struct line_writer last, other;
    int64_t last_ns, other_ns;
    unsigned turns, writes;
};

struct sharing {
    struct written_line {
        uint64_t line;
        struct line_writer writer;
        unsigned writes;
    } written[WRITTEN_LINES]; /* in this burst */
    struct shared_line lines[SHARED_LINES];
    int tid;
    int64_t now_ns;
    bool is_possible;
};

/** @in_parallel: other threads of the target were running too. */
void sharing_begin_burst(struct sharing *sharing, int tid, int64_t now_ns, bool in_parallel);
void sharing_end_burst(struct sharing *sharing);

void sharing_note_store(struct sharing *sharing, uint64_t address, unsigned size, uint64_t key);

bool sharing_was_written_by_another(const struct sharing *sharing, uint64_t line);

static inline bool sharing_is_contested(const struct sharing *sharing, uint64_t line)
{
    return sharing->is_possible && sharing_was_written_by_another(sharing, line);
}

/** The contested line with the most writes, or NULL. */
const struct shared_line *sharing_worst(const struct sharing *sharing);
