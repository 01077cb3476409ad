#include "replay/pace.h"

#include "base/statistics.h"

#include <math.h>

enum { LEAST_BURSTS = 3 };

/* Relative standard deviations: what stays of a measured rate however many bursts there are, what
 * one burst alone has, and what the model's own rate has. docs/figures.md has the evidence. */
#define METHOD_ERROR 0.07
#define BURST_ERROR 0.3
#define MODEL_ERROR 0.3

/* A false counter can give any rate, so one burst may be only this far from the median. */
#define FARTHEST 2.5

#define LEAST_USABLE_SHARE 0.1

static double modelled_rate(const struct burst_tally *burst)
{
    return burst->sum.of[INSTRUCTIONS] / burst->sum.of[CYCLES] * burst->hertz;
}

struct pace pace_of_bursts(const GArray *bursts, double user_share)
{
    const struct burst_tally *first = (const struct burst_tally *)bursts->data,
                             *end = first + bursts->len;
    g_autofree double *ratios = g_new(double, bursts->len);
    unsigned count = 0;
    for (const struct burst_tally *burst = first; burst < end; burst++)
        if (!isnan(burst->measured_rate))
            ratios[count++] = burst->measured_rate / modelled_rate(burst);
    if (count < LEAST_BURSTS || count < LEAST_USABLE_SHARE * bursts->len)
        return (struct pace){false, 1, MODEL_ERROR, count};

    double middle = median(ratios, count), weights = 0, sum = 0, squares = 0, squared_weights = 0,
           all = 0;
    for (const struct burst_tally *burst = first; burst < end; burst++) {
        double weight = burst->sum.of[INSTRUCTIONS];
        all += weight;
        if (isnan(burst->measured_rate))
            continue;
        double ratio = CLAMP(burst->measured_rate / modelled_rate(burst), middle / FARTHEST,
                             middle * FARTHEST);
        weights += weight;
        squared_weights += weight * weight;
        sum += weight * ratio;
        squares += weight * ratio * ratio;
    }
    double mean = sum / weights, effective = weights * weights / squared_weights;
    double spread =
        (squares / weights - mean * mean) / (mean * mean) + BURST_ERROR * BURST_ERROR / effective;
    /* The bursts without a rate may not be like the others. */
    double unseen = (1 - weights / all) * MODEL_ERROR / 2;
    return (struct pace){true, mean / user_share,
                         sqrt(spread / effective + unseen * unseen + METHOD_ERROR * METHOD_ERROR),
                         count};
}
