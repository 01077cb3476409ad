#include "replay/pace.h"

#include "base/statistics.h"

#include <math.h>

enum { LEAST_BURSTS = 3 };

/* Relative standard deviations: what stays of a measured rate however many bursts there are, what
 * one burst alone has, and what the model's own rate has. docs/figures.md has the evidence. */
#define METHOD_ERROR 0.06
#define BURST_ERROR 0.3
#define MODEL_ERROR 0.3

/* A false counter can give any rate, so one burst may be only this far from the median. */
#define FARTHEST 3.5

#define LEAST_USABLE_SHARE 0.1

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_BURST(burst, bursts)                                                              \
    for (const struct burst_tally *burst = (const struct burst_tally *)(bursts)->data;             \
         burst < (const struct burst_tally *)(bursts)->data + (bursts)->len; burst++)
// NOLINTEND(bugprone-macro-parentheses)

/* A watch times the kernel's work for the thread too. This is that time over the user time; the
 * one added stands for the sample in user code for which the thread was picked. */
static double kernel_excess(const struct burst_tally *burst)
{
    return (burst->ticks + 1.0) / (burst->user_ticks + 1) - 1;
}

/* So few ticks understate a large excess, which all the watches together can tell. */
static double kernel_factor(const GArray *bursts)
{
    double ticks = 0, user_ticks = 0, excess = 0;
    FOR_EACH_BURST (burst, bursts) {
        ticks += burst->ticks;
        user_ticks += burst->user_ticks;
        excess += kernel_excess(burst) / bursts->len;
    }
    return excess && user_ticks ? MAX(1, (ticks / user_ticks - 1) / excess) : 1;
}

static double burst_ratio(const struct burst_tally *burst, const struct pace *run)
{
    double modelled = burst->sum.of[INSTRUCTIONS] / burst->sum.of[CYCLES] * burst->hertz;
    return burst->rate * (1 + run->kernel_factor * kernel_excess(burst)) / modelled;
}

struct mean {
    double weights, squared_weights, sum, squares;
};

static void add_burst(struct mean *mean, const struct burst_tally *burst, const struct pace *run,
                      double weight)
{
    double ratio = burst_ratio(burst, run);
    if (isnan(ratio))
        return;
    ratio = CLAMP(ratio, run->median / FARTHEST, run->median * FARTHEST);
    mean->weights += weight;
    mean->squared_weights += weight * weight;
    mean->sum += weight * ratio;
    mean->squares += weight * ratio * ratio;
}

static double relative_variance(const struct mean *mean)
{
    double effective = mean->weights * mean->weights / mean->squared_weights;
    double spread = MAX(0, mean->squares * mean->weights / (mean->sum * mean->sum) - 1);
    return (spread + BURST_ERROR * BURST_ERROR / effective) / effective;
}

struct pace pace_of_bursts(const GArray *bursts)
{
    struct pace pace = {false, 1, MODEL_ERROR, .kernel_factor = kernel_factor(bursts)};
    g_autofree double *ratios = g_new(double, bursts->len);
    FOR_EACH_BURST (burst, bursts)
        if (!isnan(burst->rate))
            ratios[pace.usable_bursts++] = burst_ratio(burst, &pace);
    if (pace.usable_bursts < MAX(LEAST_BURSTS, LEAST_USABLE_SHARE * bursts->len))
        return pace;

    pace.median = median(ratios, pace.usable_bursts);
    struct mean mean = {0};
    double all = 0;
    FOR_EACH_BURST (burst, bursts) {
        add_burst(&mean, burst, &pace, burst->sum.of[INSTRUCTIONS]);
        all += burst->sum.of[INSTRUCTIONS];
    }
    /* The bursts without a rate may not be like the others. */
    double unseen = (1 - mean.weights / all) * MODEL_ERROR * 0.75;
    pace.is_measured = true;
    pace.ratio = mean.sum / mean.weights;
    pace.error = sqrt(relative_variance(&mean) + unseen * unseen + METHOD_ERROR * METHOD_ERROR);
    return pace;
}

/* A burst that a function happened to fill says little, since its watch saw other code too. */
struct pace pace_in_function(const GArray *bursts, const struct pace *run,
                             const struct function_tally *function)
{
    struct mean mean = {0};
    double cycles = 0;
    FOR_EACH_BURST (burst, bursts)
        if (run->median && burst->main_function == function->function) {
            add_burst(&mean, burst, run, burst->sum.of[INSTRUCTIONS]);
            cycles += burst->sum.of[CYCLES];
        }
    if (!mean.weights || cycles < function->sum.of[CYCLES] * 0.75)
        return (struct pace){false, 1, INFINITY};
    return (struct pace){true, mean.sum / mean.weights, sqrt(relative_variance(&mean))};
}
