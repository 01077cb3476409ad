#include "replay/watch.h"

#include "base/cleanup.h"
#include "base/perf_record.h"
#include "host/kernel.h"
#include "replay/shadow/memory.h"

#include <asm/perf_regs.h>
#include <poll.h>

enum {
    READING_GAP_NS = 1400000,
    TIMER_PERIOD_NS = 900000,
    TICK_DELAY_NS = 40000,
    NEARLY_NS = 150000,
    WARM_NS = 500000,
    MOST_NAPS = 12,
    TICK_TIMEOUT_MS = 8,
};

static const struct perf_event_attr timer_attr = {
    .size = sizeof timer_attr,
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_CPU_CLOCK,
    .sample_period = TIMER_PERIOD_NS,
    .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER,
    .sample_regs_user = 0xff | 0xff << PERF_REG_X86_R8,
    .exclude_kernel = 1,
    .exclude_hv = 1,
    .wakeup_events = 1,
};

void watch_init(struct watch *watch)
{
    watch->timer = -1;
}

static struct hot_pages *pages_of(struct watch *watch, int tid)
{
    struct hot_pages *hot = &watch->threads[tid % G_N_ELEMENTS(watch->threads)];
    if (hot->tid != tid)
        *hot = (struct hot_pages){tid};
    return hot;
}

static int64_t cpu_time_ns(const struct watch *watch)
{
    int64_t ns = 0;
    return kernel->read(watch->timer, &ns, sizeof ns) == sizeof ns ? ns : 0;
}

/* On a crowded machine the thread has only a part of the time that we sleep. */
static void let_run(const struct watch *watch, int64_t until_ns)
{
    for (int naps = 0; naps < MOST_NAPS; naps++) {
        int64_t left = until_ns - cpu_time_ns(watch);
        if (left < NEARLY_NS)
            return;
        g_usleep(left / 1000);
    }
}

static void read_pages(const struct watch *watch, struct reading *reading)
{
    int64_t before = cpu_time_ns(watch);
    for (unsigned i = 0; i < watch->hot.count; i++)
        if (pread(watch->memory_fd, reading->words[i], PAGE_BYTES, (off_t)watch->hot.pages[i]) !=
            PAGE_BYTES)
            memset(reading->words[i], 0, PAGE_BYTES);
    reading->ns = (before + cpu_time_ns(watch)) / 2;
}

/* Returns how many ticks came since the last call; @ticks_ret has room for MAX_TICKS. */
static unsigned read_ticks(struct watch *watch, struct tick *ticks_ret)
{
    static const int encodings[GENERAL_REGISTERS] = {0, 3, 1,  2,  6,  7,  5,  4,
                                                     8, 9, 10, 11, 12, 13, 14, 15};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    ring_read(&watch->ring, bytes);
    struct cursor records = {bytes->data, bytes->len};
    unsigned count = 0;
    for (struct perf_record record; count < MAX_TICKS && perf_record_take(&records, &record);) {
        struct perf_sample sample;
        uint64_t ns, values[GENERAL_REGISTERS];
        if (record.type != PERF_RECORD_SAMPLE ||
            !perf_sample_parse(&timer_attr, &record, &sample) || !cursor_u64(&sample.counts, &ns) ||
            !cursor_read(&sample.registers, sizeof values, values))
            continue;
        struct tick *tick = &ticks_ret[count++];
        tick->ns = (int64_t)ns;
        for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
            tick->registers[encodings[i]] = (uint32_t)values[i];
    }
    return count;
}

/* Where a page has been unmapped, a device may since have taken its place. */
static void keep_readable(struct hot_pages *hot, const struct burst_request *request)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < hot->count; i++) {
        const struct span *span = memory_span(request, hot->pages[i]);
        if (span && !span->forbidden)
            hot->pages[kept++] = hot->pages[i];
    }
    hot->count = kept;
}

void watch_begin(struct watch *watch, int tid, int memory_fd, const struct burst_request *request)
{
    watch->hot.count = watch->user_ticks = watch->all_ticks = watch->landmark_count = 0;
    struct perf_event_attr attr = timer_attr;
    watch->timer = kernel->perf_event_open(&attr, tid, -1, -1, 0);
    if (watch->timer < 0 || !ring_init(&watch->ring, watch->timer, PAGE_BYTES, NULL)) {
        fd_clear(&watch->timer);
        return;
    }
    watch->memory_fd = memory_fd;
    watch->hot = *pages_of(watch, tid);
    keep_readable(&watch->hot, request);
    for (unsigned i = 0; i < READINGS; i++) {
        if (i)
            let_run(watch, watch->readings[i - 1].ns + READING_GAP_NS);
        read_pages(watch, &watch->readings[i]);
    }
    watch->user_ticks = read_ticks(watch, watch->ticks);
    int64_t periods = (watch->readings[READINGS - 1].ns - TICK_DELAY_NS) / TIMER_PERIOD_NS;
    watch->all_ticks = CLAMP(periods, watch->user_ticks, MAX_TICKS);
}

void watch_end(struct watch *watch)
{
    ring_deinit(&watch->ring);
    fd_clear(&watch->timer);
}

void watch_note_pause(struct watch *watch)
{
    watch->resumed_ns = watch->timer < 0 ? 0 : cpu_time_ns(watch);
}

/* The pages are read right after a tick, so that both show the same moment. */
void watch_take_landmarks(struct watch *watch)
{
    for (int tries = 0;
         watch->timer >= 0 && watch->landmark_count < LANDMARKS && tries < LANDMARKS + 3; tries++) {
        struct landmark *landmark = &watch->landmarks[watch->landmark_count];
        struct tick ticks[MAX_TICKS];
        if (poll(&(struct pollfd){watch->timer, POLLIN}, 1, TICK_TIMEOUT_MS) <= 0)
            return;
        unsigned count = read_ticks(watch, ticks);
        if (!count || ticks[count - 1].ns < watch->resumed_ns + WARM_NS)
            continue;
        landmark->tick = ticks[count - 1];
        read_pages(watch, &landmark->reading);
        watch->landmark_count += landmark->reading.ns < landmark->tick.ns + NEARLY_NS;
    }
}

static void add_page(struct hot_pages *hot, uint64_t page)
{
    if (hot->count < WATCHED_PAGES &&
        !memmem(hot->pages, hot->count * sizeof page, &page, sizeof page))
        hot->pages[hot->count++] = page;
}

void watch_learn(struct watch *watch, int tid, uint64_t stack_pointer, const GArray *pages)
{
    struct hot_pages *hot = pages_of(watch, tid), old = *hot;
    hot->count = 0;
    add_page(hot, stack_pointer - stack_pointer % PAGE_BYTES);
    for (unsigned i = 0; i < pages->len; i++)
        add_page(hot, g_array_index(pages, uint64_t, i));
    for (unsigned i = 0; i < old.count; i++)
        add_page(hot, old.pages[i]);
}
