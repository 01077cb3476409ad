#include "memory/trials.h"

#include "base/clock.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double values_quantile(double *values, size_t count, double quantile)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    return values[lround(quantile * (count - 1))];
}

double trials_median_ns(void (*trial)(void *context), void *context, size_t count)
{
    g_autofree double *times = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        int64_t start = clock_now_ns();
        trial(context);
        times[i] = clock_now_ns() - start;
    }
    return values_quantile(times, count, 0.5);
}
