#include "profile/runs.h"

#include "profile/copy.h"

#include <math.h>

void runs_set_times(struct profile *profile, const struct run *runs, unsigned count, bool mean)
{
    struct run sum = {.wall_seconds = mean ? 0 : NAN};
    for (const struct run *run = runs; run < runs + count; run++) {
        sum.wall_seconds =
            mean ? sum.wall_seconds + run->wall_seconds : fmax(sum.wall_seconds, run->wall_seconds);
        sum.user_seconds += run->user_seconds;
        sum.kernel_seconds += run->kernel_seconds;
        sum.waiting_seconds += run->waiting_seconds;
        sum.paused_seconds += run->paused_seconds;
    }
    double divisor = mean ? count : 1;
    profile->wall_seconds = sum.wall_seconds / divisor;
    profile->user_seconds = sum.user_seconds / divisor;
    profile->kernel_seconds = sum.kernel_seconds / divisor;
    profile->waiting_seconds = sum.waiting_seconds / divisor;
    profile->paused_seconds = sum.paused_seconds / divisor;
    if (profile_fact(profile, "duration_seconds") && profile->wall_seconds > 0)
        profile_set_number(profile, "duration_seconds", profile->wall_seconds);
}

static void extract_cell(struct profile *part, const struct profile *merged,
                         const struct cell *cell, uint32_t thread, uint32_t *places,
                         const bool *placed)
{
    uint32_t event = profile_find_event(part, PROFILE_EVENT(merged, cell->event)->name);
    if (!cell->function)
        event_add(PROFILE_EVENT(part, event), cell->amount);
    else if (!places[cell->function])
        places[cell->function] =
            profile_place(part, copy_function(part, PROFILE_FUNCTION(merged, cell->function)), 0);
    if (cell->function || !placed[cell->event])
        profile_add_at_place(part, event, places[cell->function], thread, cell->amount);
}

struct profile *runs_extract(const struct profile *merged, unsigned first, unsigned count)
{
    struct profile *part = profile_create();
    const struct run *runs = &g_array_index(merged->runs, struct run, first);
    copy_description(part, merged);
    g_hash_table_remove(part->facts, FACT_REPEATS);
    runs_set_times(part, runs, count, false);
    for (unsigned i = 1; i < merged->events->len; i++)
        copy_event(part, PROFILE_EVENT(merged, i));
    g_autofree uint32_t *threads = g_new(uint32_t, count);
    for (unsigned i = 0; i < count; i++)
        threads[i] = profile_thread(part, runs[i].rank, 0, 0, runs[i].host);

    const struct cell *cells = (struct cell *)merged->run_cells->data;
    g_autofree bool *placed = g_new0(bool, merged->events->len);
    for (unsigned i = 0; i < merged->run_cells->len; i++)
        placed[cells[i].event] |= cells[i].function != 0;
    g_autofree uint32_t *places = g_new0(uint32_t, merged->functions->len);
    for (unsigned i = 0; i < merged->run_cells->len; i++)
        if (cells[i].event && cells[i].run - first < count)
            extract_cell(part, merged, &cells[i], threads[cells[i].run - first], places, placed);
    return part;
}
