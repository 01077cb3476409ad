/* Events that gave no count, or a false one, and what the reader is told of them. */
#include "collect/counters/counting_private.h"

#include <errno.h>
#include <math.h>

/* In this many nanoseconds on a CPU, any program has cycles, instructions, branches and stalls. */
static const double TIME_TO_MOVE = 1e5;

static bool must_move(const struct counter *counter)
{
    return g_regex_match_simple("(^|/)((cpu[-_]|ref-)?cycles|instructions|inst_retired(\\.any)?|"
                                "branches|slots|stall(ed-cycles)?([-_](slot|frontend|backend))*)"
                                "($|[:/])",
                                counter->name, G_REGEX_CASELESS, 0);
}

static bool had_time_to_move(const struct counting *counting, const struct meter *meter)
{
    return meter->tally.counted_time >= TIME_TO_MOVE && !meter->attr.exclude_user &&
           (counting->target->process || !meter->attr.exclude_kernel);
}

/* A hypervisor may let level 1 through and nothing else. In no real program do most of the events
 * of level 2 stay at exactly 0. */
static bool swallows_level_two(const struct counting *counting, const struct track *track)
{
    g_autoptr(GHashTable) judged = g_hash_table_new(NULL, NULL);
    unsigned all = 0, still = 0;
    for (unsigned level = 1; level <= PLAN_UNGATED_LEVELS; level++)
        for (unsigned m = 0; m < track->plan->metrics->len; m++) {
            const struct metric *metric = track->plan->metrics->pdata[m];
            const GPtrArray *needs = g_hash_table_lookup(track->plan->needs, metric);
            for (unsigned i = 0; metric->level == level && i < needs->len; i++) {
                const struct meter *meter = lane_find(track->lane, needs->pdata[i]);
                if (!g_hash_table_add(judged, needs->pdata[i]) || level == 1 || !meter ||
                    !had_time_to_move(counting, meter))
                    continue;
                all++;
                still += !meter->tally.count;
            }
        }
    return 2 * still > all;
}

static bool swallows_events(const struct counting *counting, const struct track *track)
{
    return (track->core->faults && track->core->faults->len) ||
           (counting->engine->cpu.guest && track->plan && swallows_level_two(counting, track));
}

/* Level 1 was seen to work before the run, so its zeroes are true. */
static bool is_of_level_one(const struct track *track, const struct meter *meter)
{
    for (unsigned m = 0; track->plan && m < track->plan->metrics->len; m++) {
        const struct metric *metric = track->plan->metrics->pdata[m];
        if (metric->level == 1 &&
            g_ptr_array_find(g_hash_table_lookup(track->plan->needs, metric), meter->counter, NULL))
            return true;
    }
    return false;
}

/* An event that reads 0 may simply not have occurred. It is dead if the PMU disowns it, if the PMU
 * is known to swallow events, or if no program can run without it. */
bool meter_is_dead(const struct counting *counting, const struct track *track,
                   const struct meter *meter)
{
    if (!track->core || meter->tally.count || meter->tally.counted_time <= 0 ||
        !counter_is_core(meter->counter))
        return false;
    if (pmu_disowns(track->core->pmu, &meter->attr))
        return true;
    return had_time_to_move(counting, meter) &&
           (must_move(meter->counter) || (!meter->asked_for && !is_of_level_one(track, meter) &&
                                          swallows_events(counting, track)));
}

double meter_from_accounts(const struct counting *counting, const struct meter *meter)
{
    const struct process *process = counting->target->process;
    if (!is_denial(meter->error) || meter->attr.type != PERF_TYPE_SOFTWARE ||
        meter->counter->modes_given || !process || !process->started || !process->ended)
        return NAN;
    switch (meter->attr.config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        return round((process->user_seconds + process->kernel_seconds) * 1e9);
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return process->switches;
    case PERF_COUNT_SW_PAGE_FAULTS:
        return process->minor_faults + process->major_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return process->minor_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return process->major_faults;
    default:
        return NAN;
    }
}

static void note_denial(const struct counting *counting, const struct meter *meter)
{
    enum perf_reach reach = !counting->target->process       ? REACH_MACHINE
                            : counting->engine->access.error ? REACH_USER
                                                             : REACH_KERNEL;
    g_autofree char *reason = probe_explain(meter->error, reach);
    if (isnan(meter_from_accounts(counting, meter)))
        profile_note(counting->profile, "event_denied", "Some events could not be counted: %s.",
                     reason);
}

static const char *why_refused(const struct counting *counting, const struct meter *meter)
{
    const struct pmu *pmu = meter->counter->pmu;
    if (pmu && !pmu->core && pmu->cpus && (counting->target->process || meter->error == ENODEV))
        return "it belongs to no one process or CPU, so use -a";
    return meter->error == ENOENT ? "this PMU has no such event" : g_strerror(meter->error);
}

static void note_asked(const struct counting *counting, const struct meter *meter)
{
    const struct counter_engine *engine = counting->engine;
    struct profile *profile = counting->profile;
    const char *name = PROFILE_EVENT(profile, meter->event)->name;
    if (meter->error && counter_is_core(meter->counter) && !engine->cores->len)
        profile_note(profile, "no_counters",
                     "This machine has no hardware counters; whystall doctor says more.");
    else if (meter->error)
        profile_note(profile, "event_refused", "The kernel refused %s: %s.", name,
                     why_refused(counting, meter));
    else if (engine->options.sampled && !meter->attr.sample_period)
        profile_note(profile, "event_not_sampled",
                     "%s cannot be sampled here, so it has a total only.", name);
    if (!meter->error && meter->attr.exclude_kernel && !meter->counter->modes_given &&
        !meter->counter->unit) {
        g_autofree char *reason = probe_explain(EACCES, REACH_KERNEL);
        profile_note(profile, "user_mode_only", "Events were counted in user mode only: %s.",
                     reason);
    }
}

static void note_throttling(const struct counting *counting, const struct meter *meter)
{
    struct profile *profile = counting->profile;
    if (!meter->attr.freq && meter->throttled_time > 0)
        profile_note(profile, "throttled",
                     "The kernel paused %s for taking too many samples, so its count is too low. "
                     "Give -c a longer period, or raise kernel.perf_event_max_sample_rate.",
                     PROFILE_EVENT(profile, meter->event)->name);
    else if (meter->throttled_time > 4 * meter->tally.counted_time)
        profile_note(profile, "throttled",
                     "The kernel kept pausing events for taking too many samples, so some are "
                     "unknown or have wide errors. Raise kernel.perf_event_max_sample_rate, or "
                     "use whystall stat.");
}

static void note_meters(const struct counting *counting, const struct lane *lane)
{
    for (unsigned i = 0; i < lane->meters->len; i++) {
        const struct meter *meter = lane->meters->pdata[i];
        note_throttling(counting, meter);
        if (is_denial(meter->error))
            note_denial(counting, meter);
        else if (meter->asked_for)
            note_asked(counting, meter);
    }
}

void doubts_note(const struct counting *counting)
{
    const struct counter_engine *engine = counting->engine;
    for (unsigned t = 0; t < counting->tracks->len; t++)
        note_meters(counting, COUNTING_TRACK(counting, t)->lane);
    if (engine->obstacle && engine->cores->len)
        profile_note(counting->profile, "partial_pmu", "The counters give no causes: %s.",
                     engine->obstacle);
    if (engine->gives_causes && engine->model_is_fallback)
        profile_note(counting->profile, "unknown_cpu",
                     "There is no model of this CPU (%s), so only architectural events were "
                     "counted. --vendor-data DIR loads the vendor's own.",
                     engine->cpu.identity);
    if (engine->lacks_edges)
        profile_note(counting->profile, "no_edge_detection",
                     "This PMU has no edge detection, so it cannot count episodes.");
}
