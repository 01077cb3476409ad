#include "collect/counters/lane.h"

#include <errno.h>
#include <time.h>

static const double MOST_LOST = 0.02;

static void turn_destroy(void *data)
{
    struct turn *turn = data;
    group_destroy(turn->group);
    g_ptr_array_unref(turn->meters);
    g_free(turn);
}

struct lane *lane_create(const struct target *target, const struct pmu *pmu)
{
    struct group *clock = pmu ? group_open_clock(target, pmu) : NULL;
    if (pmu && !clock)
        return NULL;
    struct lane *lane = g_new(struct lane, 1);
    *lane = (struct lane){target, pmu, g_ptr_array_new_with_free_func(g_free),
                          g_ptr_array_new_with_free_func(turn_destroy), clock};
    return lane;
}

void lane_destroy(struct lane *lane)
{
    if (!lane)
        return;
    g_ptr_array_unref(lane->turns);
    g_ptr_array_unref(lane->meters);
    group_destroy(lane->clock);
    g_free(lane);
}

struct meter *lane_find(const struct lane *lane, const struct counter *counter)
{
    for (unsigned i = 0; i < lane->meters->len; i++)
        if (((struct meter *)lane->meters->pdata[i])->counter == counter)
            return lane->meters->pdata[i];
    return NULL;
}

struct meter *lane_add(struct lane *lane, const struct counter *counter)
{
    struct meter *meter = g_new(struct meter, 1);
    *meter =
        (struct meter){counter, counter->attr, counter->unsupported ? ENOENT : 0, .link.weight = 1};
    g_ptr_array_add(lane->meters, meter);
    return meter;
}

static bool is_generic_on_hybrid(const struct meter *meter)
{
    const struct counter *counter = meter->counter;
    return counter->generic && counter->pmu && counter->pmu->partial;
}

/* Without a PMU's type in its code, a generic event goes to the PMU of the CPU that it is opened
 * on. */
static bool needs_cpu(const struct meter *meter)
{
    return meter->attr.sample_period ||
           (is_generic_on_hybrid(meter) && !(meter->attr.config >> PERF_PMU_TYPE_SHIFT));
}

static bool try_open(struct lane *lane, GPtrArray *meters, struct turn_traits traits,
                     unsigned *refused_ret)
{
    g_autofree struct perf_event_attr *attrs = g_new(struct perf_event_attr, meters->len);
    bool goes_first = !traits.steady && !lane->current;
    struct group_request request = {.target = lane->target,
                                    .held = !traits.steady && !goes_first,
                                    .attrs = attrs,
                                    .count = meters->len};
    for (unsigned i = 0; i < meters->len; i++) {
        const struct meter *meter = meters->pdata[i];
        attrs[i] = meter->attr;
        attrs[i].pinned &= i == 0;
        attrs[i].exclusive &= i == 0;
        request.per_cpu |= needs_cpu(meter);
        request.pmu = request.pmu ? request.pmu : meter->counter->pmu;
    }
    struct group *group = group_open(&request, refused_ret);
    if (group && !group->cpus->len && request.pmu && !request.pmu->core) {
        /* None of the measured CPUs is one through which this PMU is read. */
        g_clear_pointer(&group, group_destroy);
        *refused_ret = 0;
        errno = ENODEV;
    }
    if (!group)
        return false;
    struct turn *turn = g_new(struct turn, 1);
    *turn = (struct turn){traits, group, g_ptr_array_ref(meters), .share = !traits.gate};
    /* A pinned group that finds no counters goes into an error state, where it has no times. */
    turn->timed_by_clock =
        lane->pmu && (!traits.steady || request.per_cpu || lane->pmu->partial || attrs[0].pinned);
    g_ptr_array_add(lane->turns, turn);
    if (goes_first)
        lane->current = turn;
    for (unsigned i = 0; i < meters->len; i++)
        ((struct meter *)meters->pdata[i])->steady = traits.steady;
    return true;
}

static void restore_precision(struct meter *meter)
{
    meter->attr.precise_ip = meter->attr.sample_period ? meter->counter->attr.precise_ip : 0;
}

/* Asks for less of the member at @index, or moves it to @spilled. */
static void give_way(GPtrArray *meters, unsigned index, int error, GPtrArray *spilled)
{
    struct meter *meter = meters->pdata[index];
    bool may_be_the_group = index > 0 && (error == EINVAL || error == ENOSPC);
    if (meter->attr.precise_ip) {
        meter->attr.precise_ip--;
    } else if (error == ENOENT && is_generic_on_hybrid(meter) &&
               meter->attr.config >> PERF_PMU_TYPE_SHIFT) {
        meter->attr.config &= PERF_HW_EVENT_MASK; /* Arm's driver takes the type from Linux 6.6 */
        restore_precision(meter);
    } else if (may_be_the_group) {
        g_ptr_array_add(spilled, g_ptr_array_steal_index(meters, index));
        restore_precision(meter);
    } else if (error == EOPNOTSUPP && counter_is_core(meter->counter) &&
               !meter->attr.exclude_guest && !meter->attr.exclude_host) {
        meter->attr.exclude_guest = true; /* some PMUs cannot count a guest, and say so this way */
        restore_precision(meter);
    } else if (meter->attr.sample_period && (error == EOPNOTSUPP || error == EINVAL)) {
        meter->attr.sample_period = meter->attr.freq = 0;
    } else {
        meter->error = error;
        g_ptr_array_remove_index(meters, index);
    }
}

bool lane_open(struct lane *lane, const GPtrArray *meters, struct turn_traits traits)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_autoptr(GPtrArray) spilled = g_ptr_array_new();
    for (unsigned i = 0; i < meters->len; i++)
        if (!((struct meter *)meters->pdata[i])->error)
            g_ptr_array_add(members, meters->pdata[i]);
    unsigned refused;
    while (members->len && !try_open(lane, members, traits, &refused)) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
            return false;
        give_way(members, refused, errno, spilled);
    }
    return !spilled->len || lane_open(lane, spilled, traits);
}

static bool takes_turns(const struct turn *turn)
{
    return !turn->traits.steady && turn->share > 0;
}

static struct turn *next_turn(const struct lane *lane)
{
    struct turn *next = NULL;
    for (unsigned i = 0; i < lane->turns->len; i++) {
        struct turn *turn = lane->turns->pdata[i];
        if (takes_turns(turn) && (!next || turn->pass < next->pass))
            next = turn;
    }
    return next;
}

static void share_among_meters(struct lane *lane)
{
    for (unsigned i = 0; i < lane->meters->len; i++)
        ((struct meter *)lane->meters->pdata[i])->share = 0;
    for (unsigned i = 0; i < lane->turns->len; i++) {
        const struct turn *turn = lane->turns->pdata[i];
        for (unsigned m = 0; m < turn->meters->len && turn->share > 0; m++) {
            struct meter *meter = turn->meters->pdata[m];
            meter->share += turn->share;
            meter->link.weight = 1 / meter->share;
        }
    }
}

/* Stride scheduling: a turn adds the inverse of the share to the pass, which spreads each group's
 * turns evenly. Passes count from the present, so a group that was skipped is owed nothing. */
void lane_settle_shares(struct lane *lane)
{
    double sum = 0;
    for (unsigned i = 0; i < lane->turns->len; i++) {
        const struct turn *turn = lane->turns->pdata[i];
        sum += takes_turns(turn) ? turn->share : 0;
    }
    for (unsigned i = 0; i < lane->turns->len; i++) {
        struct turn *turn = lane->turns->pdata[i];
        bool waits = takes_turns(turn);
        turn->share = turn->traits.steady ? 1 : waits ? turn->share / sum : 0;
        turn->pass = waits ? MIN(turn->pass, 1 / turn->share) : 0;
    }
    share_among_meters(lane);
}

static void begin_turn(struct lane *lane, struct turn *turn)
{
    double now = turn->pass;
    for (unsigned i = 0; i < lane->turns->len; i++) {
        struct turn *other = lane->turns->pdata[i];
        other->pass = takes_turns(other) ? other->pass - now : 0;
    }
    turn->pass = turn->share > 0 ? 1 / turn->share : 0;
    if (turn != lane->current) {
        group_enable(turn->group, true);
        turn->may_be_stopped = false;
    }
    lane->current = turn;
}

static void enable_present(const struct lane *lane, bool on)
{
    if (lane->clock)
        group_enable(lane->clock, on);
    for (unsigned i = 0; i < lane->turns->len; i++) {
        const struct turn *turn = lane->turns->pdata[i];
        if (turn->traits.steady || turn == lane->current)
            group_enable(turn->group, on);
    }
}

void lane_start(struct lane *lane)
{
    if (!target_enables_itself(lane->target))
        enable_present(lane, true);
    if (lane->current)
        begin_turn(lane, lane->current);
}

static bool is_multiplexed(const struct lane *lane, const struct turn *turn)
{
    const struct counter *leader = ((const struct meter *)turn->meters->pdata[0])->counter;
    return lane->pmu || leader->pmu;
}

/* The kernel stops an event that interrupts too often, for half a tick on average, but lets its
 * time run on. A slice that lost much in this way says nothing of the event's rate. */
static bool was_throttled(struct turn *turn, double running)
{
    unsigned most = 0;
    for (unsigned i = 0; i < turn->meters->len; i++) {
        struct meter *meter = turn->meters->pdata[i];
        most = MAX(most, meter->link.throttles);
        meter->link.throttles = 0;
    }
    unsigned carried = turn->may_be_stopped;
    turn->may_be_stopped = most > 0;
    most += carried;
    struct timespec tick = {0};
    if (most)
        clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return most * (tick.tv_nsec / 2.0) > MOST_LOST * running;
}

/* False if the reading is of no use. */
static bool credit(struct lane *lane, struct turn *turn, const struct reading *reading,
                   double elapsed)
{
    /* The clock and the group are not read at one instant, so either can be a little ahead. */
    double time = turn->timed_by_clock ? elapsed : reading->enabled;
    double gap = is_multiplexed(lane, turn) ? time - reading->running - turn->lead : 0;
    static const struct guides none;
    const struct guides *guides = turn->traits.steady ? &none : &lane->guides;
    turn->lead = MAX(0, -gap);
    turn->has_run |= reading->running > 0 || time > 0;
    bool throttled = was_throttled(turn, reading->running);
    for (unsigned i = 0; i < turn->meters->len; i++) {
        struct meter *meter = turn->meters->pdata[i];
        meter->throttled_time += throttled ? reading->running : 0;
        tally_miss(&meter->tally, MAX(0, gap) / 2, guides);
        /* With a period that the user chose, the next slice would fare no better. */
        if (throttled && meter->attr.freq)
            tally_miss(&meter->tally, reading->running, guides);
        else
            tally_see(&meter->tally, reading->counts[i], reading->running, guides);
        tally_miss(&meter->tally, MAX(0, gap) / 2, guides);
        meter->accounted = lane->slices;
    }
    return !throttled;
}

/* The members of a steady group become guides, from number @guide on. Returns the next number. */
static unsigned account_turn(struct lane *lane, struct turn *turn, double elapsed, unsigned guide)
{
    g_autofree double *counts = g_new(double, turn->meters->len);
    struct reading reading = {.counts = counts};
    group_read(turn->group, &reading);
    bool usable = credit(lane, turn, &reading, elapsed);
    if (!turn->traits.steady)
        return guide;
    lane->guides.known &= usable && reading.running > 0;
    for (unsigned i = 0; i < turn->meters->len && guide < MOST_GUIDES; i++)
        lane->guides.rate[guide++] = lane->guides.known ? counts[i] / reading.running : 0;
    return guide;
}

void lane_account(struct lane *lane)
{
    lane->slices++;
    struct reading clock = {0};
    if (lane->clock)
        group_read(lane->clock, &clock);
    lane->guides.known = true;
    for (unsigned i = 0, guide = 0; i < lane->turns->len; i++)
        if (((const struct turn *)lane->turns->pdata[i])->traits.steady)
            guide = account_turn(lane, lane->turns->pdata[i], clock.running, guide);
    if (lane->current)
        account_turn(lane, lane->current, clock.running, 0);
    for (unsigned i = 0; i < lane->meters->len; i++) {
        struct meter *meter = lane->meters->pdata[i];
        if (meter->accounted != lane->slices && meter->share > 0)
            tally_miss(&meter->tally, clock.running, &lane->guides);
        else if (meter->accounted != lane->slices)
            tally_skip(&meter->tally, clock.running);
    }
}

void lane_rotate(struct lane *lane)
{
    struct turn *next = next_turn(lane);
    if (lane->current && lane->current != next)
        group_enable(lane->current->group, false);
    lane_account(lane);
    if (next)
        begin_turn(lane, next);
    else
        lane->current = NULL;
}

void lane_stop(struct lane *lane)
{
    enable_present(lane, false);
    lane_account(lane);
    lane->current = NULL;
}
