/* The memory map of a running process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct region {
    uint64_t start, end, offset;
    uint64_t device, inode;
    bool readable, writable, executable, shared;
    char *path; /* NULL for anonymous memory */
};

/** Parses /proc/@pid/maps into an array of struct region, in address order. NULL if it is gone. */
GArray *maps_read(pid_t pid);
