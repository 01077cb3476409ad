#include "collect/ring.h"

#include "host/kernel.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_init(struct ring *ring, int fd, size_t size, GError **error)
{
    size_t page = getpagesize();
    for (size = MAX(size, page); size >= page; size /= 2) {
        void *control = kernel->mmap(fd, page + size, PROT_READ | PROT_WRITE);
        if (control != MAP_FAILED) {
            *ring = (struct ring){fd, control, size};
            return true;
        }
        if (errno != EPERM && errno != ENOMEM)
            return fail_errno(error, errno, "cannot map a sample buffer");
    }
    return fail(error, "no locked memory is left for sample buffers; raise ulimit -l or sysctl "
                       "kernel.perf_event_mlock_kb");
}

void ring_deinit(struct ring *ring)
{
    if (ring->control)
        kernel->munmap(g_steal_pointer(&ring->control), getpagesize() + ring->size);
}

void ring_read(struct ring *ring, GByteArray *records)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    const uint8_t *data = (uint8_t *)ring->control + getpagesize();
    size_t start = tail & (ring->size - 1), size = head - tail;
    size_t before_wrap = MIN(size, ring->size - start);
    g_byte_array_append(records, data + start, before_wrap);
    g_byte_array_append(records, data, size - before_wrap);
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

const struct perf_event_header *record_next(struct cursor *records)
{
    if (cursor_left(records) < sizeof(struct perf_event_header))
        return NULL;
    const struct perf_event_header *record = (const void *)(records->data + records->offset);
    return record->size >= sizeof *record && cursor_skip(records, record->size) ? record : NULL;
}

struct cursor record_body(const struct perf_event_header *record)
{
    return (struct cursor){(const uint8_t *)record, record->size, sizeof *record};
}

static bool take_words(struct cursor *in, uint64_t count, struct cursor *words_ret)
{
    return count <= G_MAXUINT16 && cursor_slice(in, count * sizeof(uint64_t), words_ret);
}

static bool take_counts(struct cursor *in, uint64_t format, struct cursor *counts_ret)
{
    uint64_t time_bits = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    unsigned times = __builtin_popcountll(format & time_bits);
    unsigned each = 1 + __builtin_popcountll(format & ~(time_bits | PERF_FORMAT_GROUP));
    if (!(format & PERF_FORMAT_GROUP))
        return take_words(in, times + each, counts_ret);
    struct cursor ahead = *in;
    uint64_t members;
    return cursor_u64(&ahead, &members) && take_words(in, 1 + times + members * each, counts_ret);
}

static bool take_callchain(struct cursor *in, struct cursor *callchain_ret)
{
    uint64_t depth;
    return cursor_u64(in, &depth) && take_words(in, depth, callchain_ret);
}

static bool take_registers(struct cursor *in, uint64_t mask, struct sample *sample)
{
    return cursor_u64(in, &sample->registers_abi) &&
           take_words(in, sample->registers_abi ? __builtin_popcountll(mask) : 0,
                      &sample->registers);
}

static bool take_stack(struct cursor *in, struct cursor *stack_ret)
{
    uint64_t room, filled = 0;
    struct cursor all;
    return cursor_u64(in, &room) && cursor_slice(in, room, &all) &&
           (!room || cursor_u64(in, &filled)) && cursor_slice(&all, filled, stack_ret);
}

bool sample_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
                  struct sample *sample_ret)
{
    struct sample *sample = sample_ret;
    *sample = (struct sample){
        .period = attr->sample_period,
        .in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
    };
    struct cursor in = record_body(record);
#define FIELD(name, take) (!(attr->sample_type & PERF_SAMPLE_##name) || (take))
    return FIELD(IDENTIFIER, cursor_u64(&in, &sample->id)) &&
           FIELD(IP, cursor_u64(&in, &sample->address)) &&
           FIELD(TID, cursor_u32(&in, &sample->pid) && cursor_u32(&in, &sample->tid)) &&
           FIELD(TIME, cursor_u64(&in, (uint64_t *)&sample->time_ns)) &&
           FIELD(ADDR, cursor_u64(&in, &sample->data_address)) &&
           FIELD(ID, cursor_u64(&in, &sample->id)) && FIELD(STREAM_ID, cursor_skip(&in, 8)) &&
           FIELD(CPU, cursor_u32(&in, &sample->cpu) && cursor_skip(&in, 4)) &&
           FIELD(PERIOD, cursor_u64(&in, &sample->period)) &&
           FIELD(READ, take_counts(&in, attr->read_format, &sample->counts)) &&
           FIELD(CALLCHAIN, take_callchain(&in, &sample->callchain)) &&
           FIELD(REGS_USER, take_registers(&in, attr->sample_regs_user, sample)) &&
           FIELD(STACK_USER, take_stack(&in, &sample->stack));
#undef FIELD
}

int64_t record_time_ns(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
    uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    uint64_t from_end = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                        PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct cursor in = record_body(record);
    size_t offset = record->type == PERF_RECORD_SAMPLE
                        ? 8 * (size_t)__builtin_popcountll(attr->sample_type & before)
                        : cursor_left(&in) - 8 * __builtin_popcountll(attr->sample_type & from_end);
    uint64_t time = 0;
    return cursor_skip(&in, offset) && cursor_u64(&in, &time) ? time : 0;
}
