/* Divides a row's time among the nodes of the tree, so that it adds up at every level. The rule is
 * in docs/numbers.md. */
#include "metrics/analysis_private.h"

/* A node with no threshold of its own matters from this share of the analysed time. */
#define DEFAULT_THRESHOLD 0.1
/* Less than this is rounding. */
#define NOTHING 1e-12

struct divider {
    const struct analysis *analysis;
    struct row *row;
    double analysed;
    double *contributions; /* by metric */
};

/* Only time that was truly lost can stand in for an unknown parent: cycles in which something was
 * merely under way cannot. */
static bool gives_time(const struct row *row, const struct metric *node)
{
    const struct result *result = row_result(row, node);
    if (!isnan(result->value))
        return !result->impossible &&
               (!node->parent || !isnan(row_result(row, node->parent)->value) ||
                g_str_equal(node->unit, "slots") || g_str_equal(node->unit, "stall cycles"));
    for (unsigned i = 0; i < node->children->len; i++)
        if (gives_time(row, node->children->pdata[i]))
            return true;
    return false;
}

bool row_has_tree(const struct analysis *analysis, const struct row *row)
{
    const GPtrArray *roots = analysis->model->private->roots;
    for (unsigned i = 0; row->results && i < roots->len; i++)
        if (gives_time(row, roots->pdata[i]))
            return true;
    return false;
}

double shares_contribution(const struct analysis *analysis, const struct row *row,
                           const struct metric *node)
{
    if (!gives_time(row, node))
        return NAN;
    double value = row_result(row, node)->value;
    if (isnan(value)) {
        value = 0;
        for (unsigned i = 0; i < node->children->len; i++)
            value += known_or_zero(shares_contribution(analysis, row, node->children->pdata[i]));
    }
    const struct formula_scope *scope = &analysis->private->evaluator->scope;
    double stated = node->contributes ? formula_evaluate(node->contributes, scope, NULL) : NAN;
    return fmax(isnan(stated) ? value : stated, 0);
}

static struct result *result_of(const struct divider *divider, const struct metric *metric)
{
    return &divider->row->results[metric->index];
}

static double divide(const struct divider *divider, const GPtrArray *nodes, const char *pmu,
                     double share, double whole);

static bool some_child_has_share(const struct divider *divider, const struct metric *node)
{
    for (unsigned i = 0; i < node->children->len; i++)
        if (!isnan(result_of(divider, node->children->pdata[i])->share))
            return true;
    return false;
}

static void divide_below(const struct divider *divider, const struct metric *node)
{
    struct result *result = result_of(divider, node);
    double left = divide(divider, node->children, node->pmu, result->share, fmax(result->value, 0));
    if (some_child_has_share(divider, node))
        result->remainder_seconds = left * divider->row->seconds;
}

/* Divides @share among those of @nodes that belong to @pmu, and returns what is left. @whole is
 * their parent's value. */
static double divide(const struct divider *divider, const GPtrArray *nodes, const char *pmu,
                     double share, double whole)
{
    double all = 0, open = 0, left = share;
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct metric *node = nodes->pdata[i];
        if (node->pmu != pmu)
            continue;
        double contribution = shares_contribution(divider->analysis, divider->row, node);
        divider->contributions[node->index] = contribution;
        all += known_or_zero(contribution);
        if (isnan(result_of(divider, node)->share))
            open += known_or_zero(contribution);
        else
            left -= result_of(divider, node)->share;
    }
    double rate = open > 0 ? fmin(share / fmax(whole, all), fmax(left, 0) / open) : 0;
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct metric *node = nodes->pdata[i];
        struct result *result = result_of(divider, node);
        if (node->pmu != pmu)
            continue;
        if (isnan(result->share))
            result->share = rate * divider->contributions[node->index];
        if (!isnan(result->share))
            divide_below(divider, node);
    }
    left -= rate * open;
    return left > NOTHING ? left : 0;
}

/* How much the row ran on @pmu, in any unit that all its PMUs share. Other tools scale a count up
 * for the time spent on the other kind of core, which is undone here. */
static double presence(const struct divider *divider, const char *pmu, bool by_cycles)
{
    const struct analysis *analysis = divider->analysis;
    if (by_cycles) {
        uint32_t cycles = sources_cycles(analysis, pmu);
        const struct amount *amount = row_amount(divider->row, cycles);
        bool scaled = is_imported(analysis);
        return amount
                   ? known_or_zero(
                         amount->count *
                         (scaled ? PROFILE_EVENT(analysis->profile, cycles)->counted_fraction : 1))
                   : 0;
    }
    double most = 0;
    const GPtrArray *roots = analysis->model->private->roots;
    for (unsigned i = 0; i < roots->len; i++)
        if (((struct metric *)roots->pdata[i])->pmu == pmu)
            most = fmax(most, result_of(divider, roots->pdata[i])->counted_fraction);
    return most;
}

static void divide_among_parts(const struct divider *divider)
{
    const struct model *model = divider->analysis->model;
    unsigned count = model->parts->len;
    g_autofree double *presences = g_new(double, count);
    double sum = 0;
    for (int by_cycles = 1; by_cycles >= 0 && sum == 0; by_cycles--)
        for (unsigned i = 0; i < count; i++)
            sum += presences[i] =
                presence(divider, model_setting(model->parts->pdata[i], "pmu"), by_cycles);
    for (unsigned i = 0; sum > 0 && i < count; i++)
        divide(divider, model->private->roots, model_setting(model->parts->pdata[i], "pmu"),
               divider->analysed * presences[i] / sum, 1);
}

static bool is_over_threshold(const struct divider *divider, const struct metric *metric)
{
    const struct result *result = result_of(divider, metric);
    if (isnan(result->value) || result->impossible)
        return false;
    const struct result *parent = row_result(divider->row, metric->parent);
    if (!isnan(parent->value) && !parent->over_threshold)
        return false;
    double verdict = metric->threshold
                         ? formula_evaluate(metric->threshold,
                                            &divider->analysis->private->evaluator->scope, NULL)
                         : NAN;
    if (!isnan(verdict))
        return verdict != 0;
    return metric->role == METRIC_NODE && result->share > DEFAULT_THRESHOLD * divider->analysed;
}

static void finish(const struct divider *divider, const struct metric *metric)
{
    struct result *result = result_of(divider, metric);
    if (metric->role == METRIC_GAIN && isnan(result->share) && !isnan(result->value))
        result->share = fmax(result->value, 0) * divider->analysed;
    double seconds = divider->row->seconds;
    result->seconds = result->share * seconds;
    if (!isnan(result->share))
        result->seconds_error =
            result->error * seconds *
            (result->value > 0 ? fmin(result->share / result->value, divider->analysed)
                               : divider->analysed);
    result->over_threshold = is_over_threshold(divider, metric);
}

void shares_divide(const struct analysis *analysis, struct row *row, double analysed, double kernel)
{
    const struct model *model = analysis->model;
    double unknown = 1 - kernel;
    if (row->results) {
        g_autofree double *contributions = g_new(double, model->metrics->len);
        struct divider divider = {analysis, row, analysed, contributions};
        if (model->parts)
            divide_among_parts(&divider);
        else
            divide(&divider, model->private->roots, NULL, analysed, 1);
        for (unsigned i = 0; i < model->metrics->len; i++) {
            finish(&divider, MODEL_METRIC(model, i));
            if (MODEL_METRIC(model, i)->level == 1)
                unknown -= known_or_zero(row->results[i].share);
        }
    }
    row->kernel_seconds = kernel * row->seconds;
    row->unknown_seconds = (unknown > NOTHING ? unknown : 0) * row->seconds;
}
