#include "collect/counters/focus.h"

#include "metrics/evaluator.h"

#include <math.h>

/* Of the time that the user's own events leave. Where PERF_METRICS counts level 1 all the time, its
 * group only corrects it and places it in the code. */
static const double LEVEL_ONE_SHARE = 0.52, SHARE_BESIDE_METRICS = 0.3;
/* Of the rest. */
static const double BOTTLENECK_SHARE = 0.5;
/* How the other groups divide what is left. The last weight marks a group of the bottleneck's. */
static const double PLAIN_WEIGHT = 1, PATH_WEIGHT = 5, BOTTLENECK_WEIGHT = 100;
/* The path ends at a node whose largest child is less than this much of it. */
static const double TELLING = 0.4;
/* A node this large has a phase of its own at once. */
static const double PLAIN_PHASE = 0.3;
/* For a node whose model gives it no threshold. */
static const double DEFAULT_THRESHOLD = 0.1;

enum {
    LONGEST_ROUND = 12, /* slices, unless a group has yet to have its first */
    PHASE_ROUNDS = 2,   /* a node that matters for this long has a phase of its own */
};

struct node_state {
    double overall, lately; /* its value */
    unsigned streak;        /* the rounds in a row in which it has mattered */
    bool open;
};

struct focus {
    struct lane *lane;
    const struct plan *plan;
    struct evaluator *evaluator;
    struct node_state *nodes; /* by metric index */
    unsigned rounds, reviewed_slices;
};

static void load_counts(struct focus *focus, bool lately)
{
    evaluator_reset(focus->evaluator);
    for (unsigned i = 0; i < focus->plan->counters->len; i++) {
        const struct meter *meter = lane_find(focus->lane, focus->plan->counters->pdata[i]);
        if (!meter || meter->error || !meter->counter->event)
            continue;
        struct estimate estimate =
            lately ? tally_since(&meter->tally, &meter->at_review) : tally_estimate(&meter->tally);
        focus->evaluator->operands[meter->counter->event->index].value = estimate.count;
    }
}

static double value_of(struct focus *focus, const struct metric *metric)
{
    return evaluator_outcome(focus->evaluator, metric->index)->value;
}

static bool matters(struct focus *focus, const struct metric *metric)
{
    return metric->threshold ? evaluator_run(focus->evaluator, metric->threshold).value > 0
                             : value_of(focus, metric) > DEFAULT_THRESHOLD;
}

static bool has_phase(const struct node_state *node)
{
    return node->streak >= (node->lately > PLAIN_PHASE ? 1 : PHASE_ROUNDS);
}

/* The model lists a parent before its children. */
static void judge_nodes(struct focus *focus)
{
    const GPtrArray *metrics = focus->plan->model->metrics;
    load_counts(focus, true);
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct metric *metric = metrics->pdata[i];
        struct node_state *node = &focus->nodes[i];
        bool reached = !metric->parent || focus->nodes[metric->parent->index].open;
        double value = metric->level && reached ? value_of(focus, metric) : NAN;
        if (reached && isnan(value))
            continue; /* its group had no turn in this round */
        node->lately = value;
        node->streak = isfinite(value) && matters(focus, metric) ? node->streak + 1 : 0;
    }
    load_counts(focus, false);
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct metric *metric = metrics->pdata[i];
        struct node_state *node = &focus->nodes[i];
        bool reached =
            metric->level && (!metric->parent || focus->nodes[metric->parent->index].open);
        node->overall = reached ? value_of(focus, metric) : NAN;
        node->open = reached && (has_phase(node) || matters(focus, metric));
    }
}

static void weigh_round(struct focus *focus)
{
    for (unsigned i = 0; i < focus->lane->meters->len; i++) {
        struct meter *meter = focus->lane->meters->pdata[i];
        const struct metric *node = meter->gate;
        while (node && node->level > PLAN_UNGATED_LEVELS)
            node = node->parent;
        while (node && !isfinite(focus->nodes[node->index].lately))
            node = node->parent;
        double skipped = meter->tally.skipped_time - meter->at_review.skipped_time;
        if (node)
            tally_weigh(&meter->tally, MAX(0, focus->nodes[node->index].lately),
                        meter->tally.time - meter->at_review.time + skipped, skipped);
        meter->at_review = meter->tally;
    }
}

/* The largest child of @parent that matters, or at level 1 the largest such stall. */
static const struct metric *largest_below(const struct focus *focus, const struct metric *parent)
{
    const struct metric *largest = NULL;
    for (unsigned i = 0; i < focus->plan->metrics->len; i++) {
        const struct metric *metric = focus->plan->metrics->pdata[i];
        const struct node_state *node = &focus->nodes[metric->index];
        if (metric->parent == parent && node->open &&
            (!largest || node->overall > focus->nodes[largest->index].overall))
            largest = metric;
    }
    return largest;
}

/* Raises the weight of the group that gives @counter most of its time. */
static void favour_counter(struct focus *focus, const struct counter *counter, double weight)
{
    const struct meter *meter = lane_find(focus->lane, counter);
    struct turn *best = NULL;
    for (unsigned i = 0; i < focus->lane->turns->len; i++) {
        struct turn *turn = focus->lane->turns->pdata[i];
        if (!turn->share || !g_ptr_array_find(turn->meters, meter, NULL))
            continue;
        if (turn->traits.steady || turn->traits.level_one)
            return;
        best = !best || turn->share > best->share ? turn : best;
    }
    if (best)
        best->share = MAX(best->share, weight);
}

static void favour_path(struct focus *focus, const struct metric *node)
{
    const struct metric *child = largest_below(focus, node);
    if (child && node &&
        focus->nodes[child->index].overall < TELLING * focus->nodes[node->index].overall)
        child = NULL;
    if (child)
        favour_path(focus, child);
    const GPtrArray *counters = g_hash_table_lookup(focus->plan->needs, node);
    for (unsigned i = 0; counters && i < counters->len; i++)
        favour_counter(focus, counters->pdata[i], child ? PATH_WEIGHT : BOTTLENECK_WEIGHT);
}

enum kind { KIND_DEEPER, KIND_BOTTLENECK, KIND_LEVEL_ONE, KIND_ASKED_FOR, KINDS };

static enum kind kind_of(const struct turn *turn)
{
    return turn->traits.asked_for             ? KIND_ASKED_FOR
           : turn->traits.level_one           ? KIND_LEVEL_ONE
           : turn->share == BOTTLENECK_WEIGHT ? KIND_BOTTLENECK
                                              : KIND_DEEPER;
}

/* A node that is large just now may turn out to be the bottleneck. */
static double weight_below(const struct node_state *node)
{
    return node->open ? PLAIN_WEIGHT + PATH_WEIGHT * fmin(fmax(node->lately, 0), 1) : 0;
}

static void set_shares(struct focus *focus)
{
    const GPtrArray *turns = focus->lane->turns;
    for (unsigned i = 0; i < turns->len; i++) {
        struct turn *turn = turns->pdata[i];
        const struct metric *gate = turn->traits.gate;
        turn->share = gate ? weight_below(&focus->nodes[gate->index]) : PLAIN_WEIGHT;
    }
    favour_path(focus, NULL);

    double sums[KINDS] = {0};
    for (unsigned i = 0; i < turns->len; i++) {
        const struct turn *turn = turns->pdata[i];
        sums[kind_of(turn)] += turn->traits.steady ? 0 : turn->share;
    }
    const GPtrArray *residents = focus->plan->residents;
    bool has_metrics =
        residents->len && ((const struct counter *)residents->pdata[0])->demand.slots;
    double level_one = has_metrics ? SHARE_BESIDE_METRICS : LEVEL_ONE_SHARE;
    double part = !sums[KIND_BOTTLENECK] ? 0 : sums[KIND_DEEPER] ? BOTTLENECK_SHARE : 1;
    const double totals[KINDS] = {(1 - level_one) * (1 - part), (1 - level_one) * part, level_one,
                                  1};
    for (unsigned i = 0; i < turns->len; i++) {
        struct turn *turn = turns->pdata[i];
        if (turn->share && !turn->traits.steady)
            turn->share *= totals[kind_of(turn)] / sums[kind_of(turn)];
    }
    lane_settle_shares(focus->lane);
}

struct focus *focus_create(struct lane *lane, const struct plan *plan, GHashTable *facts)
{
    struct focus *focus = g_new(struct focus, 1);
    *focus = (struct focus){lane, plan, evaluator_create(plan->model, facts),
                            g_new0(struct node_state, plan->model->metrics->len)};
    for (unsigned i = 0; i < plan->model->metrics->len; i++)
        focus->nodes[i].lately = NAN;
    set_shares(focus);
    return focus;
}

void focus_destroy(struct focus *focus)
{
    if (!focus)
        return;
    evaluator_destroy(focus->evaluator);
    g_free(focus->nodes);
    g_free(focus);
}

/* The first rounds are as short as can be, so that a short run gets below level 2. */
static bool round_is_over(const struct focus *focus)
{
    const struct lane *lane = focus->lane;
    for (unsigned i = 0; i < lane->turns->len; i++) {
        const struct turn *turn = lane->turns->pdata[i];
        if (turn->share > 0 && !turn->has_run)
            return false;
    }
    return lane->slices - focus->reviewed_slices >= MIN(2 * focus->rounds + 2, LONGEST_ROUND);
}

void focus_finish(struct focus *focus)
{
    judge_nodes(focus);
    weigh_round(focus);
}

void focus_step(struct focus *focus)
{
    if (!round_is_over(focus))
        return;
    focus->rounds++;
    focus->reviewed_slices = focus->lane->slices;
    judge_nodes(focus);
    weigh_round(focus);
    set_shares(focus);
}
