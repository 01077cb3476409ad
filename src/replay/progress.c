#include "replay/progress.h"

#include "base/cleanup.h"
#include "base/perf_record.h"
#include "base/statistics.h"
#include "host/kernel.h"

#include <asm/perf_regs.h>
#include <math.h>

enum {
    READING_GAP_NS = 1400000,
    MOST_NAPS = 12,
    TIMER_PERIOD_NS = 900000,
    TICK_DELAY_NS = 40000,
    LEAST_INTERVAL_NS = 300000,
    LARGEST_STEP = 1 << 28
};

/* How far the speeds of a true counter may differ from one stretch to the next. */
#define WORD_SPREAD 4.0
#define REGISTER_SPREAD 1.6

static const struct perf_event_attr timer_attr = {
    .size = sizeof timer_attr,
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_CPU_CLOCK,
    .sample_period = TIMER_PERIOD_NS,
    .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER,
    .sample_regs_user = 0xff | 0xff << PERF_REG_X86_R8,
    .exclude_kernel = 1,
    .exclude_hv = 1,
};

/* A value over time or over instructions. Only 32 bits count, so that it may wrap. */
struct series {
    unsigned count;
    double x[MAX_SNAPSHOTS];
    uint32_t value[MAX_SNAPSHOTS];
};

static void add_point(struct series *series, double x, uint32_t value)
{
    series->x[series->count] = x;
    series->value[series->count++] = value;
}

static double slope(const struct series *series, unsigned from, unsigned to)
{
    return (int32_t)(series->value[to] - series->value[from]) / (series->x[to] - series->x[from]);
}

/* The slope from point @from to @to, if it is about the same in each of @parts; otherwise NAN. */
static double steady_slope(const struct series *series, unsigned from, unsigned to, unsigned parts,
                           double spread)
{
    double whole = slope(series, from, to), least = INFINITY, most = 0;
    for (unsigned i = from; i < to; i++)
        if (slope(series, i, i + 1) * whole < 0 ||
            labs((int32_t)(series->value[i + 1] - series->value[i])) > LARGEST_STEP)
            return NAN;
    for (unsigned part = 0; part < parts; part++) {
        double speed = fabs(slope(series, from + (to - from) * part / parts,
                                  from + (to - from) * (part + 1) / parts));
        least = MIN(least, speed);
        most = MAX(most, speed);
    }
    return least > 0 && most <= spread * least ? whole : NAN;
}

void progress_init(struct progress *progress)
{
    progress->timer = -1;
}

static struct hot_pages *pages_of(struct progress *progress, int tid)
{
    return &progress->threads[tid % G_N_ELEMENTS(progress->threads)];
}

static int64_t cpu_time_ns(const struct progress *progress)
{
    int64_t ns = 0;
    return kernel->read(progress->timer, &ns, sizeof ns) == sizeof ns ? ns : 0;
}

/* On a crowded machine the thread has only a part of the time that we sleep. */
static void let_run(const struct progress *progress, int64_t until_ns)
{
    int64_t left;
    for (int naps = 0; naps < MOST_NAPS && (left = until_ns - cpu_time_ns(progress)) > 100000;
         naps++)
        g_usleep(left / 1000);
}

static void read_pages(struct progress *progress, const struct hot_pages *hot, int memory_fd,
                       unsigned reading)
{
    int64_t before = cpu_time_ns(progress);
    for (unsigned i = 0; i < hot->count; i++)
        if (pread(memory_fd, progress->words[reading][i], PAGE_BYTES, (off_t)hot->pages[i]) !=
            PAGE_BYTES)
            memset(progress->words[reading][i], 0, PAGE_BYTES);
    progress->reading_ns[reading] = (before + cpu_time_ns(progress)) / 2;
}

static void choose_words(struct progress *progress, const struct hot_pages *hot,
                         struct burst_request *request)
{
    for (unsigned reading = 1; reading < READINGS; reading++)
        if (progress->reading_ns[reading] - progress->reading_ns[reading - 1] < LEAST_INTERVAL_NS)
            return;
    for (unsigned page = 0; page < hot->count; page++)
        for (unsigned word = 0; word < PAGE_WORDS && request->watched_count < MAX_WATCHED; word++) {
            if (progress->words[0][page][word] == progress->words[1][page][word])
                continue;
            struct series series;
            series.count = 0;
            for (unsigned reading = 0; reading < READINGS; reading++)
                add_point(&series, progress->reading_ns[reading],
                          progress->words[reading][page][word]);
            double speed = steady_slope(&series, 0, READINGS - 1, READINGS - 1, WORD_SPREAD);
            if (isnan(speed))
                continue;
            progress->watched_per_ns[request->watched_count] = speed;
            request->watched[request->watched_count++] = hot->pages[page] + 4 * word;
        }
}

void progress_watch(struct progress *progress, int tid, int memory_fd,
                    struct burst_request *request)
{
    request->watched_count = 0;
    struct perf_event_attr attr = timer_attr;
    progress->timer = kernel->perf_event_open(&attr, tid, -1, -1, 0);
    if (progress->timer < 0 || !ring_init(&progress->ring, progress->timer, PAGE_BYTES, NULL)) {
        fd_clear(&progress->timer);
        return;
    }
    struct hot_pages *hot = pages_of(progress, tid);
    if (hot->tid != tid)
        *hot = (struct hot_pages){tid};
    for (unsigned reading = 0; reading < READINGS; reading++) {
        if (reading)
            let_run(progress, progress->reading_ns[reading - 1] + READING_GAP_NS);
        read_pages(progress, hot, memory_fd, reading);
    }
    choose_words(progress, hot, request);
}

/* Returns how many samples there were. Those that fell in the kernel left no record. */
static unsigned read_samples(struct progress *progress, struct series *registers)
{
    static const int encodings[GENERAL_REGISTERS] = {0, 3, 1,  2,  6,  7,  5,  4,
                                                     8, 9, 10, 11, 12, 13, 14, 15};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    ring_read(&progress->ring, bytes);
    struct cursor records = {bytes->data, bytes->len};
    unsigned count = 0;
    for (struct perf_record record; perf_record_take(&records, &record);) {
        struct perf_sample sample;
        uint64_t ns, values[GENERAL_REGISTERS];
        if (record.type != PERF_RECORD_SAMPLE ||
            !perf_sample_parse(&timer_attr, &record, &sample) || !cursor_u64(&sample.counts, &ns) ||
            !cursor_read(&sample.registers, sizeof values, values))
            continue;
        count += (int64_t)ns < progress->reading_ns[READINGS - 1];
        for (unsigned i = 0;
             i < GENERAL_REGISTERS && registers[encodings[i]].count < MAX_REGISTER_SAMPLES; i++)
            add_point(&registers[encodings[i]], ns, values[i]);
    }
    return count;
}

void progress_end_watch(struct progress *progress)
{
    progress->ticks = progress->user_ticks = 0;
    for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
        progress->register_per_ns[i] = NAN;
    if (progress->timer < 0)
        return;
    struct series series[GENERAL_REGISTERS] = {0};
    progress->user_ticks = read_samples(progress, series);
    progress->ticks = MAX(progress->user_ticks,
                          (progress->reading_ns[READINGS - 1] - TICK_DELAY_NS) / TIMER_PERIOD_NS);
    for (unsigned i = 0; i < GENERAL_REGISTERS && series[i].count >= 3; i++) {
        unsigned last = series[i].count - 1;
        progress->register_per_ns[i] = steady_slope(&series[i], 0, last, last, REGISTER_SPREAD);
    }
    ring_deinit(&progress->ring);
    fd_clear(&progress->timer);
}

/* A counter that ticks only a few times in the burst is timed from its first tick to its last. */
static double units_per_instruction(const struct series *series)
{
    unsigned ticks = 0, first = 0, last = 0;
    for (unsigned i = 1; i < series->count; i++)
        if (series->value[i] != series->value[i - 1]) {
            first = ticks++ ? first : i;
            last = i;
        }
    if (ticks < 3)
        return NAN;
    if (2 * ticks > series->count)
        return steady_slope(series, 0, series->count - 1, MIN(4, series->count - 1), WORD_SPREAD);
    return 2 * (last - first) >= series->count ? steady_slope(series, first, last, 2, WORD_SPREAD)
                                               : NAN;
}

struct watch progress_result(const struct progress *progress, const struct channel *channel)
{
    const struct burst_result *result = &channel->result;
    unsigned words = channel->request.watched_count, count = 0;
    double rates[MAX_WATCHED + GENERAL_REGISTERS];
    for (unsigned i = 0; i < words + GENERAL_REGISTERS; i++) {
        struct series series;
        series.count = 0;
        for (const struct snapshot *at = result->snapshots;
             at < result->snapshots + result->snapshot_count; at++)
            if (!series.count || at->instructions > at[-1].instructions)
                add_point(&series, at->instructions,
                          i < words ? at->watched[i] : at->registers[i - words]);
        double per_ns =
            i < words ? progress->watched_per_ns[i] : progress->register_per_ns[i - words];
        double rate = 1e9 * per_ns / units_per_instruction(&series);
        if (rate > 0)
            rates[count++] = rate;
    }
    return (struct watch){count ? median(rates, count) : NAN, progress->ticks,
                          progress->user_ticks};
}

void progress_learn(struct progress *progress, int tid, const GArray *pages)
{
    struct hot_pages *hot = pages_of(progress, tid), old = *hot;
    *hot = (struct hot_pages){tid, MIN(pages->len, WATCHED_PAGES)};
    for (unsigned i = 0; i < hot->count; i++)
        hot->pages[i] = g_array_index(pages, uint64_t, i);
    for (unsigned i = 0; old.tid == tid && i < old.count && hot->count < WATCHED_PAGES; i++)
        if (!memmem(hot->pages, hot->count * sizeof(uint64_t), &old.pages[i], sizeof(uint64_t)))
            hot->pages[hot->count++] = old.pages[i];
}
