/* Samples of many counters, each for a stretch of time, summed into a bounded number of intervals.
 * Every sample is an interval until there are too many; then neighbours are joined. */
#pragma once

#include "profile/profile.h"

/** @every_interval raises the bound from about a thousand intervals to sixteen thousand. */
struct series *series_create(bool every_interval);
void series_destroy(struct series *series);
DEFINE_AUTOPTR(series);

/** Columns are numbered from 0. series_store_peak() works on those that are @paced. */
unsigned series_add_column(struct series *series, bool paced);

/** Adds @value to @column in the open sample. */
void series_put(struct series *series, unsigned column, double value);
/** What the open sample has in @column, or NAN. */
double series_open_value(const struct series *series, unsigned column);
/** Ends the open sample. Its times, in seconds, may be NAN. @weight is its part in means. */
void series_close_sample(struct series *series, double start, double end, double weight);

struct series_total {
    double sum, mean, weighted_mean, largest;
};

/** Ends the series, and gives @profile its intervals, unless there is only one. */
void series_finish(struct series *series, struct profile *profile);

/* These are only good after series_finish(). */

/** All NAN if @column never had a value. */
struct series_total series_total(const struct series *series, unsigned column);
/** Adds @column to the profile as the event @name. */
void series_store_count(const struct series *series, unsigned column, const char *name,
                        struct profile *profile);
/** Adds the means of @column, times @scale, to the profile as the reported results @name. */
void series_store_mean(const struct series *series, unsigned column, const char *name, double scale,
                       bool weighted, struct profile *profile);
/** Raises the profile's @fact to the count per second in the busiest samples: those with the top
 * twentieth of @column. That takes two samples with times. */
void series_store_peak(const struct series *series, unsigned column, const char *fact,
                       struct profile *profile);
