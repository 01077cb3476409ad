#include "collect/ledger.h"

#include "collect/call_tree.h"
#include "profile/timeline.h"

#include <math.h>

/* Reading the kernel's symbols takes longer than a short run, so it waits for this many. */
enum { FEWEST_KERNEL_HITS = 30 };

struct ledger {
    struct profile *profile;
    struct locator *locator;
    uint32_t clock;
    double nanoseconds[SIDE_COUNT];
    int64_t start_ns;
    struct timeline *timeline;
    struct call_tree *calls; /* NULL without stacks */
    GArray *deferred;        /* of struct hit; NULL once the kernel's code is being named */
};

struct ledger *ledger_create(struct profile *profile, struct locator *locator, bool stacks)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){
        .profile = profile,
        .locator = locator,
        .clock = profile_event(profile, EVENT_CPU_CLOCK),
        .timeline = timeline_create(),
        .calls = stacks ? call_tree_create(profile, locator) : NULL,
        .deferred = g_array_new(false, false, sizeof(struct hit)),
    };
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    timeline_destroy(ledger->timeline);
    call_tree_destroy(ledger->calls);
    g_clear_pointer(&ledger->deferred, g_array_unref);
    g_free(ledger);
}

void ledger_start(struct ledger *ledger, int64_t start_ns)
{
    ledger->start_ns = start_ns;
}

static uint64_t elapsed_ns(const struct ledger *ledger, int64_t when_ns)
{
    return MAX(when_ns - ledger->start_ns, 0);
}

static uint32_t catch_all(struct ledger *ledger, enum side side)
{
    const char *name = side == SIDE_KERNEL ? "[kernel]" : "[unsampled]";
    uint32_t function = profile_function(ledger->profile, name, name);
    PROFILE_FUNCTION(ledger->profile, function)->kernel = side == SIDE_KERNEL;
    return function;
}

static bool is_nameless(const struct ledger *ledger, const struct hit *hit, unsigned level)
{
    return ledger->deferred && hit->side == SIDE_KERNEL &&
           hit->stack[level].module == hit->stack[0].module;
}

static void add_stack(struct ledger *ledger, const struct hit *hit)
{
    uint32_t labels[DEEPEST_STACK];
    unsigned depth = 0;
    if (is_nameless(ledger, hit, 0))
        labels[depth++] = catch_all(ledger, SIDE_KERNEL);
    for (unsigned i = 0; i < MAX(hit->depth, 1); i++)
        if (!is_nameless(ledger, hit, i))
            labels[depth++] = call_tree_label(ledger->calls, hit->stack[i]);
    call_tree_add(ledger->calls, labels, depth, hit->count);
}

static void record(struct ledger *ledger, const struct hit *hit)
{
    struct profile *profile = ledger->profile;
    uint32_t place = is_nameless(ledger, hit, 0)
                         ? profile_place(profile, catch_all(ledger, SIDE_KERNEL), 0)
                         : locator_place(ledger->locator, hit->stack[0]);
    uint32_t function = PROFILE_PLACE(profile, place)->function;
    if (hit->side == SIDE_KERNEL)
        PROFILE_FUNCTION(profile, function)->kernel = true;
    struct amount amount = {hit->count, hit->count * hit->count, 1};
    profile_add(profile, hit->event, (struct where){place, hit->thread}, amount);
    timeline_add(ledger->timeline, hit->event, function, elapsed_ns(ledger, hit->when_ns), amount);
    if (ledger->calls && hit->event == ledger->clock)
        add_stack(ledger, hit);
}

static void record_all(struct ledger *ledger, const GArray *hits)
{
    for (unsigned i = 0; hits && i < hits->len; i++)
        record(ledger, &g_array_index(hits, struct hit, i));
}

void ledger_add(struct ledger *ledger, const struct hit *hit)
{
    if (hit->event == ledger->clock)
        ledger->nanoseconds[hit->side] += hit->count;
    if (!is_nameless(ledger, hit, 0)) {
        record(ledger, hit);
    } else if (g_array_append_vals(ledger->deferred, hit, 1)->len == FEWEST_KERNEL_HITS) {
        g_autoptr(GArray) hits = g_steal_pointer(&ledger->deferred);
        record_all(ledger, hits);
    }
}

double ledger_seconds(const struct ledger *ledger, enum side side)
{
    return ledger->nanoseconds[side] * 1e-9;
}

static void scale_cell(const struct ledger *ledger, struct cell *cell, uint32_t function,
                       const double scales[SIDE_COUNT])
{
    if (cell->event != ledger->clock)
        return;
    double scale = scales[PROFILE_FUNCTION(ledger->profile, function)->kernel];
    cell->amount = amount_scaled(cell->amount, scale);
}

static void scale_all(struct ledger *ledger, const double scales[SIDE_COUNT])
{
    struct profile *profile = ledger->profile;
    for (unsigned i = 0; i < profile->place_cells->len; i++) {
        struct cell *cell = &g_array_index(profile->place_cells, struct cell, i);
        scale_cell(ledger, cell, PROFILE_PLACE(profile, cell->place)->function, scales);
    }
    for (unsigned i = 0; i < profile->interval_cells->len; i++) {
        struct cell *cell = &g_array_index(profile->interval_cells, struct cell, i);
        scale_cell(ledger, cell, cell->function, scales);
    }
    for (unsigned i = 1; i < profile->frames->len; i++) {
        struct frame *frame = PROFILE_FRAME(profile, i);
        frame->count *= scales[PROFILE_FUNCTION(profile, frame->function)->kernel];
    }
}

/* Nothing says when this time was spent, so it is spread evenly. */
static void add_remainder(struct ledger *ledger, enum side side, double seconds)
{
    struct profile *profile = ledger->profile;
    uint32_t function = catch_all(ledger, side), only_thread = profile->threads->len == 2;
    profile_add_at_place(profile, ledger->clock, profile_place(profile, function, 0), only_thread,
                         (struct amount){seconds * 1e9});
    double end = PROFILE_INTERVAL(profile, profile->intervals->len - 1)->end;
    for (unsigned i = 1; i < profile->intervals->len; i++) {
        const struct interval *interval = PROFILE_INTERVAL(profile, i);
        double share = (interval->end - interval->start) / end;
        profile_add_in_interval(profile, ledger->clock, function, i,
                                (struct amount){seconds * 1e9 * share});
    }
    if (ledger->calls) {
        uint32_t frame = profile_frame(profile, 0, function);
        PROFILE_FRAME(profile, frame)->count += seconds * 1e9;
    }
}

void ledger_finish(struct ledger *ledger, double wall_seconds, const double covered[SIDE_COUNT],
                   const double measured[SIDE_COUNT])
{
    record_all(ledger, ledger->deferred);
    if (ledger->calls)
        call_tree_finish(ledger->calls);
    double scales[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        scales[side] = covered[side] ? covered[side] / ledger_seconds(ledger, side) : 0;
    timeline_finish(ledger->timeline, ledger->profile, wall_seconds * 1e9);
    scale_all(ledger, scales);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (measured[side] > covered[side])
            add_remainder(ledger, side, measured[side] - covered[side]);
    struct event *clock = PROFILE_EVENT(ledger->profile, ledger->clock);
    clock->unit = profile_text(ledger->profile, "ns");
    clock->count = round((measured[SIDE_USER] + measured[SIDE_KERNEL]) * 1e9);
    clock->variance = 0;
}

uint32_t ledger_interval_at(const struct ledger *ledger, int64_t when_ns)
{
    return timeline_interval_at(ledger->timeline, elapsed_ns(ledger, when_ns));
}
