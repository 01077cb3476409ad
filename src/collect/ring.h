/* The ring buffer of a perf_event, and the records in it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#include <linux/perf_event.h>

struct ring {
    int fd; /* borrowed */
    struct perf_event_mmap_page *control;
    size_t size; /* of the data, which follows the control page */
};

/** Maps @size bytes, a power of two, of event @fd; or fewer, if the limit on locked memory says so.
 */
bool ring_init(struct ring *ring, int fd, size_t size, GError **error);
void ring_deinit(struct ring *ring);

/** Moves all waiting records, each whole, to the end of @records. */
void ring_read(struct ring *ring, GByteArray *records);

/** Takes the next record from bytes that ring_read() gave. NULL at their end. */
const struct perf_event_header *record_next(struct cursor *records);

/** What follows the header of @record. */
struct cursor record_body(const struct perf_event_header *record);

/** A PERF_RECORD_SAMPLE. What the event did not ask for is zero; cursors point into the record. */
struct sample {
    uint64_t id, address, data_address, period;
    int64_t time_ns;
    uint32_t pid, tid, cpu;
    bool in_kernel;
    struct cursor counts;    /* PERF_SAMPLE_READ, laid out as read() gives it */
    struct cursor callchain; /* addresses and PERF_CONTEXT markers */
    uint64_t registers_abi;
    struct cursor registers, stack; /* of user mode */
};

/** False if @record is cut short. Raw data and branch stacks are not supported. */
bool sample_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
                  struct sample *sample_ret);

/** The time of any record, of an event with sample_id_all and PERF_SAMPLE_TIME. */
int64_t record_time_ns(const struct perf_event_attr *attr, const struct perf_event_header *record);
