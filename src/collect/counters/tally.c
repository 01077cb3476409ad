#include "collect/counters/tally.h"

#include <glib.h>
#include <math.h>

/* An event that had turns for less of the run than this says nothing about the whole. */
static const double LEAST_COVERED = 0.1;

/* A guide is followed if it explains this much of how the event varies, over so many sightings. It
 * is never trusted to explain more than the last figure. */
static const double LEAST_EXPLAINED = 0.5, FEWEST_GUIDED = 10, MOST_EXPLAINED = 0.96;

enum { PLAIN, BY_GAP };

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

/* Each guide is put through the same filling as the event. */
static void see_guides(struct tally *tally, const struct guides *guides, double time, double change,
                       const double weights[2])
{
    double last_time = tally->last_guided_time;
    time = guides->known ? time : 0;
    bool paired = time > 0 && last_time > 0;
    for (int way = 0; way < 2 && paired; way++)
        tally->changes[way] += weights[way] * square(change);
    for (int i = 0; i < MOST_GUIDES; i++) {
        struct guidance *guide = &tally->guidance[i];
        double count = guides->rate[i] * time;
        for (int way = 0; way < 2 && paired; way++) {
            double own = guides->rate[i] - guide->last_count / last_time;
            guide->covariance[way] += weights[way] * own * change;
            guide->variance[way] += weights[way] * square(own);
        }
        if (last_time + time > 0)
            guide->misfilled += guide->in_gap - tally->guided_gap * (guide->last_count + count) /
                                                    (last_time + time);
        guide->in_gap = 0;
        guide->last_count = count;
    }
    tally->guided_gap = 0;
    tally->last_guided_time = time;
}

void tally_see(struct tally *tally, double count, double time, const struct guides *guides)
{
    tally->count += count;
    if (time <= 0)
        return;
    tally->counted_time += time;
    tally->time += time;
    double both = tally->last_time + time, change = 0, weights[2] = {0};
    if (tally->sightings++) {
        /* A short sighting has an unsteady rate, and as little say in the fill. */
        double balance = 4 * tally->last_time * time / square(both);
        change = count / time - tally->last_count / tally->last_time;
        weights[PLAIN] = balance;
        weights[BY_GAP] = gap_variance(tally->gap, both / 2, balance / 2);
        tally->last_spread = square(change) * balance / 2;
        tally->variance += weights[BY_GAP] * square(change);
        tally->squared_variances += square(weights[BY_GAP] * square(change));
    } else {
        /* Nothing is known of the time before: it may differ by as much as the rate itself. */
        tally->variance += square(tally->gap * count / time / 2);
    }
    see_guides(tally, guides, time, change, weights);
    tally->filled += tally->gap * (tally->last_count + count) / both;
    tally->gap = 0;
    tally->last_count = count;
    tally->last_time = time;
}

void tally_miss(struct tally *tally, double time, const struct guides *guides)
{
    tally->gap += time;
    tally->time += time;
    if (!guides->known)
        return;
    tally->guided_gap += time;
    for (int i = 0; i < MOST_GUIDES; i++)
        tally->guidance[i].in_gap += guides->rate[i] * time;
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

struct correction {
    double count, unexplained;
};

/* A regression estimate: where the best guide's gaps would have been filled too low, so were the
 * event's, in proportion. */
static struct correction follow_guide(const struct tally *tally)
{
    struct correction best = {0, 1};
    for (int i = 0; i < MOST_GUIDES && tally->sightings >= FEWEST_GUIDED; i++) {
        const struct guidance *guide = &tally->guidance[i];
        double slope = guide->covariance[PLAIN] / guide->variance[PLAIN], explained = 1;
        for (int way = 0; way < 2; way++)
            explained = fmin(explained,
                             slope * (2 * guide->covariance[way] - slope * guide->variance[way]) /
                                 tally->changes[way]);
        if (!(isfinite(slope) && tally->changes[BY_GAP] > 0) || explained < LEAST_EXPLAINED ||
            1 - explained >= best.unexplained)
            continue;
        double tail =
            tally->last_guided_time > 0
                ? guide->in_gap - tally->guided_gap * guide->last_count / tally->last_guided_time
                : 0;
        best = (struct correction){slope * (guide->misfilled + tail), 1 - explained};
    }
    best.unexplained =
        MIN(1, MAX(best.unexplained, 1 - MOST_EXPLAINED) * (1 + FEWEST_GUIDED / tally->sightings));
    return best;
}

struct estimate tally_estimate(const struct tally *tally)
{
    double whole = tally->time + tally->skipped_time;
    if (whole <= 0)
        return (struct estimate){tally->count, 0, 1};
    if (!tally->sightings || tally->time < LEAST_COVERED * whole)
        return (struct estimate){NAN, NAN, 0};
    double tail = tally->gap * tally->last_count / tally->last_time;
    struct correction correction = follow_guide(tally);
    double count = tally->count + MAX(0, tally->filled + tail + correction.count);
    double skipped = skipped_count(tally, count);
    /* Not every event shrinks with its node: the error allows for its going on unchanged. */
    double skipped_spread = count * tally->skipped_time / tally->time / 2;
    double tail_variance = tally->sightings > 1
                               ? gap_variance(tally->gap, tally->last_time, tally->last_spread)
                               : square(tail / 2);
    return (struct estimate){
        .count = count + skipped,
        .variance = widen(tally, tally->variance + tail_variance) * correction.unexplained +
                    square(skipped_spread),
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
