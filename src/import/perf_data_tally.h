/* Adds the kernel's records, in the order of their times, to a profile. */
#pragma once

#include "import/import.h"
#include "import/perf_data_header.h"

struct perf_tally *perf_tally_create(struct perf_header *header,
                                     const struct import_options *options);
void perf_tally_destroy(struct perf_tally *tally);

/** @source is NULL if no event owns the record, and @time 0 if it has none. */
void perf_tally_add(struct perf_tally *tally, const struct perf_record *record,
                    struct perf_source *source, uint64_t time);

/** Completes the profile, and returns how many samples it holds. */
uint64_t perf_tally_finish(struct perf_tally *tally);
