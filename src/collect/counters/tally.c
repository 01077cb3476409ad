#include "collect/counters/tally.h"

#include <glib.h>
#include <math.h>

/* An event that had turns for less of the run than this says nothing about the whole. */
static const double LEAST_COVERED = 0.1;

static double square(double x)
{
    return x * x;
}

/* The variance of filling @gap from sightings of length @time, whose rates vary by @spread: the
 * sightings' own noise, and that of the gap. */
static double gap_variance(double gap, double time, double spread)
{
    return spread * gap * (gap + time);
}

void tally_see(struct tally *tally, double count, double time)
{
    tally->count += count;
    if (time <= 0)
        return;
    tally->counted_time += time;
    tally->time += time;
    double both = tally->last_time + time;
    if (tally->sightings++) {
        /* A short sighting has an unsteady rate, and as little say in the fill. */
        double balance = 4 * tally->last_time * time / square(both);
        tally->last_spread =
            square(count / time - tally->last_count / tally->last_time) / 2 * balance;
        double variance = gap_variance(tally->gap, both / 2, tally->last_spread);
        tally->variance += variance;
        tally->squared_variances += square(variance);
    } else {
        /* Nothing is known of the time before: it may differ by as much as the rate itself. */
        tally->variance += square(tally->gap * count / time / 2);
    }
    tally->filled += tally->gap * (tally->last_count + count) / both;
    tally->gap = 0;
    tally->last_count = count;
    tally->last_time = time;
}

void tally_miss(struct tally *tally, double time)
{
    tally->gap += time;
    tally->time += time;
}

void tally_skip(struct tally *tally, double time)
{
    tally->skipped_time += time;
}

void tally_weigh(struct tally *tally, double value, double time, double skipped)
{
    tally->relevance += value * (time - skipped);
    tally->skipped_relevance += value * skipped;
}

/* A variance that rests on few differences is itself unsure. Student's t makes up for that, with
 * Satterthwaite's degrees of freedom. */
static double widen(const struct tally *tally, double variance)
{
    if (tally->squared_variances <= 0)
        return variance;
    double freedom = MIN(tally->sightings - 1, 3 * square(variance) / tally->squared_variances);
    return variance * square(1 + 1.2 / freedom + 4 / square(freedom));
}

/* In skipped time the event's node was smaller, and the event is taken to shrink with it. */
static double skipped_count(const struct tally *tally, double count)
{
    double by_time = tally->skipped_time / tally->time;
    return count * (tally->relevance > 0 ? MIN(by_time, tally->skipped_relevance / tally->relevance)
                                         : by_time);
}

struct estimate tally_estimate(const struct tally *tally)
{
    double whole = tally->time + tally->skipped_time;
    if (whole <= 0)
        return (struct estimate){tally->count, 0, 1};
    if (!tally->sightings || tally->time < LEAST_COVERED * whole)
        return (struct estimate){NAN, NAN, 0};
    double tail = tally->gap * tally->last_count / tally->last_time;
    double count = tally->count + tally->filled + tail;
    double skipped = skipped_count(tally, count);
    double tail_variance = tally->sightings > 1
                               ? gap_variance(tally->gap, tally->last_time, tally->last_spread)
                               : square(tail / 2);
    return (struct estimate){
        .count = count + skipped,
        .variance = widen(tally, tally->variance + tail_variance) + square(skipped / 2),
        .counted_fraction = tally->counted_time / whole,
        .skipped_count = skipped,
    };
}

struct estimate tally_since(const struct tally *tally, const struct tally *before)
{
    double count = tally->count - before->count;
    double counted = tally->counted_time - before->counted_time;
    double whole = tally->time + tally->skipped_time - before->time - before->skipped_time;
    if (whole <= 0)
        return (struct estimate){count, 0, 1};
    if (counted <= 0)
        return (struct estimate){NAN, NAN, 0};
    return (struct estimate){count * whole / counted, MAX(0, tally->variance - before->variance),
                             counted / whole};
}
