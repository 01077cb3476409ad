/* Which of a process's memory is on huge pages, which the TLB model must know. */
#pragma once

#include <glib.h>
#include <stdint.h>

/** All zeroes is a valid start. */
struct huge_pages {
    int pid;
    int64_t next_look_ns;
    GArray *ranges; /* of struct address_range */
};

void huge_pages_deinit(struct huge_pages *pages);

/** The ranges of @pid, or NULL if not known. Finding out takes the kernel a walk through the page
 * tables, so the answer may be an old one. */
const GArray *huge_pages_of(struct huge_pages *pages, int pid);
