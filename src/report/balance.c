#include "report/balance.h"

#include "base/statistics.h"

#include <math.h>

enum { MOST_FUNCTIONS = 10 };
#define LEAST_WEIGHT 0.02

/* An outlier is this far from the median in all three ways. */
#define OUTLIER_DEVIATIONS 5.2 /* median deviations, which makes 3.5 standard ones */
#define OUTLIER_OF_MEDIAN 0.25
#define OUTLIER_OF_RANK 0.05 /* of a typical rank's CPU time */

static double median_of(const double *values, unsigned count)
{
    g_autofree double *copy = g_memdup2(values, count * sizeof *values);
    return median(copy, count);
}

static struct spread spread_of(const GArray *runs, const double *seconds, double rank_seconds)
{
    const struct run *first = (struct run *)runs->data;
    struct spread spread = {.median = median_of(seconds, runs->len), .outliers = g_ptr_array_new()};
    g_autofree double *deviations = g_new(double, runs->len);
    unsigned least = 0, most = 0;
    for (unsigned i = 0; i < runs->len; i++) {
        deviations[i] = fabs(seconds[i] - spread.median);
        spread.mean += seconds[i] / runs->len;
        least = seconds[i] < seconds[least] ? i : least;
        most = seconds[i] > seconds[most] ? i : most;
    }
    double limit = fmax(OUTLIER_DEVIATIONS * median_of(deviations, runs->len),
                        fmax(OUTLIER_OF_MEDIAN * spread.median, OUTLIER_OF_RANK * rank_seconds));
    for (unsigned i = 0; i < runs->len; i++)
        if (deviations[i] > limit)
            g_ptr_array_add(spread.outliers, (void *)&first[i]);
    spread.least = seconds[least];
    spread.most = seconds[most];
    spread.least_run = &first[least];
    spread.most_run = &first[most];
    spread.imbalance = spread.most / spread.mean - 1;
    return spread;
}

/* The function's seconds, shared among the runs as its timer samples are. */
static double *function_seconds(const struct profile *profile, const struct row *function)
{
    uint32_t clock = profile_main_event(profile);
    double *seconds = g_new0(double, profile->runs->len);
    double sum = 0;
    for (unsigned i = 0; i < profile->run_cells->len; i++) {
        const struct cell *cell = &g_array_index(profile->run_cells, struct cell, i);
        if (cell->function == function->key && cell->event == clock) {
            seconds[cell->run] += cell->amount.count;
            sum += cell->amount.count;
        }
    }
    for (unsigned i = 0; sum > 0 && i < profile->runs->len; i++)
        seconds[i] *= function->seconds / sum;
    return seconds;
}

static double run_seconds(const struct run *run)
{
    return isnan(run->user_seconds) ? run->wall_seconds
                                    : run->user_seconds + fmax(run->kernel_seconds, 0);
}

static void spread_clear(void *spread)
{
    g_ptr_array_unref(((struct spread *)spread)->outliers);
}

GArray *balance_measure(const struct analysis *analysis)
{
    const GArray *runs = analysis->profile->runs;
    g_autofree double *totals = g_new(double, runs->len);
    for (unsigned i = 0; i < runs->len; i++)
        totals[i] = run_seconds(&g_array_index(runs, struct run, i));
    GArray *spreads = g_array_new(false, false, sizeof(struct spread));
    g_array_set_clear_func(spreads, spread_clear);
    struct spread whole = spread_of(runs, totals, 0);
    g_array_append_val(spreads, whole);

    for (unsigned i = 0; i < MIN(analysis->functions->len, MOST_FUNCTIONS); i++) {
        const struct row *function = analysis->functions->pdata[i];
        if (!function->key || !(function->seconds > 0) || function->weight < LEAST_WEIGHT)
            continue;
        g_autofree double *seconds = function_seconds(analysis->profile, function);
        struct spread spread = spread_of(runs, seconds, whole.median);
        spread.function = function;
        g_array_append_val(spreads, spread);
    }
    return spreads;
}
