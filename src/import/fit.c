#include "import/fit.h"

#include "import/stat_names.h"
#include "import/words.h"
#include "metrics/evaluator.h"

#include <math.h>

/* Differences in share below this tell no models apart. */
#define SAME_FIT 0.002

/* Of models that fit equally, the first here wins: the generic, then the most widespread. */
static const char *const preferred[] = {
    "generic", "generic-topdown", "generic-hybrid", "skylake",
    "icelake", "sapphirerapids",  "alderlake",      "zen4",
    "zen3",    "pmuv3",           "neoverse-n1",    "neoverse-v2",
    NULL};

static bool is_whole_run(const struct reported *reported)
{
    return !reported->function && !reported->thread && !reported->interval;
}

bool fit_names_pmus(const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->events->len; id++)
        if (stat_hybrid_pmu(PROFILE_EVENT(profile, id)->name))
            return true;
    for (unsigned i = 0; i < profile->reported->len; i++)
        if (stat_hybrid_pmu(g_array_index(profile->reported, struct reported, i).metric))
            return true;
    return false;
}

/* Whether the name is one that only some CPUs have. */
static bool is_particular(const char *event)
{
    if (text_mentions(event, "duration_time|user_time|system_time|power/|msr/"))
        return false;
    const char *slash = strchr(event, '/');
    const char *name = slash && stat_hybrid_pmu(event) ? slash + 1 : event;
    return strpbrk(name, "._= ") || text_mentions(name, "topdown|slots|Clockticks") ||
           (*name == 'r' && strpbrk(name, DIGITS));
}

/* What is counted in a model's favour; the most that any could know is returned. */
static unsigned load(struct evaluator *evaluator, const struct profile *profile, struct fit *fit)
{
    unsigned particular = 0;
    for (uint32_t id = 1; id < profile->events->len; id++) {
        const struct event *event = PROFILE_EVENT(profile, id);
        const struct model_event *known = model_find_event(evaluator->model, event->name);
        particular += is_particular(event->name);
        fit->known += known && is_particular(event->name);
        if (known && event->state == EVENT_COUNTED)
            evaluator->operands[known->index] = (struct operand){event->count, 0, 1};
    }
    fit->from_counts = fit->known > 0;
    return particular;
}

static double computed(struct evaluator *evaluator, const struct metric *metric)
{
    return evaluator_outcome(evaluator, metric->index)->value;
}

static unsigned compare_results(struct evaluator *evaluator, const struct profile *profile,
                                struct fit *fit)
{
    unsigned results = 0;
    for (unsigned i = 0; i < profile->reported->len; i++) {
        const struct reported *reported = &g_array_index(profile->reported, struct reported, i);
        if (!is_whole_run(reported) || text_mentions(reported->metric, "ghz|ipc|cpi"))
            continue;
        const struct metric *metric = model_find_metric(evaluator->model, reported->metric);
        results++;
        fit->known += metric != NULL;
        if (metric && metric->role == METRIC_NODE)
            fit->misfit +=
                fmax(0, fabs(computed(evaluator, metric) - reported->value) - reported->resolution);
    }
    return results;
}

/* With the wrong pipeline width, level 1 has a negative share or does not add up to 1. */
static double imbalance(struct evaluator *evaluator)
{
    const struct model *model = evaluator->model;
    double sum = 0, negative = 0;
    for (unsigned i = 0; i < model->metrics->len; i++) {
        const struct metric *metric = model->metrics->pdata[i];
        double value = metric->level == 1 ? computed(evaluator, metric) : 0;
        sum += value;
        negative += fmax(0, -value - 0.01);
    }
    return negative + (model->parts ? 0 : fmax(0, fabs(sum - 1) - 0.03));
}

static double count_of(const struct evaluator *evaluator, const char *name)
{
    const struct model_event *event = model_find_event(evaluator->model, name);
    return event ? evaluator->operands[event->index].value : NAN;
}

/* A thread has all of a core's slots in each cycle, or with SMT as few as half. */
static double width_misfit(const struct evaluator *evaluator)
{
    const struct model *model = evaluator->model;
    const char *width = model_setting(model->parts ? model->parts->pdata[0] : model, "slots");
    double ratio = count_of(evaluator, "slots") / count_of(evaluator, "cycles");
    return width ? fmax(0, ratio / g_ascii_strtod(width, NULL) - 1.05) : 0;
}

/* False if the model is no candidate. *@perfect_ret says that none could fit better. */
static bool assess(struct profile *profile, const char *name, struct fit *fit, bool *perfect_ret)
{
    g_autoptr(model) model = model_load(name, NULL);
    if (!model || !model->parts != !fit_names_pmus(profile))
        return false;
    g_autoptr(evaluator) evaluator = evaluator_create(model, profile->facts);
    *fit = (struct fit){profile_text(profile, model->name),
                        profile_text(profile, model_setting(model, "title"))};
    unsigned most = load(evaluator, profile, fit);
    most += compare_results(evaluator, profile, fit);
    if (fit->from_counts)
        fit->misfit += imbalance(evaluator) + width_misfit(evaluator);
    fit->reads_smt = model_find_event(model, "CPU_CLK_UNHALTED.THREAD_ANY");
    *perfect_ret = fit->known == most && fit->misfit <= SAME_FIT;
    return true;
}

static GStrv candidates(void)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)preferred);
    g_auto(GStrv) names = model_names("cpu");
    for (char **name = names; *name; name++)
        if (!g_strv_contains(preferred, *name))
            g_strv_builder_add(builder, *name);
    return g_strv_builder_end(builder);
}

struct fit fit_best_model(struct profile *profile)
{
    struct fit best = {0}, fit;
    bool perfect = false;
    g_auto(GStrv) names = candidates();
    for (char **name = names; *name && !perfect; name++) {
        if (assess(profile, *name, &fit, &perfect) &&
            (!best.name || fit.known > best.known ||
             (fit.known == best.known && fit.misfit < best.misfit - SAME_FIT)))
            best = fit;
    }
    return best;
}
