/* What a column is, judged before the GPU is known. */
#include "import/mali_columns.h"
#include "import/mali_database.h"
#include "metrics/gpu_names.h"

/* Between them these have every name of every built-in model. */
static const char *const witnesses[] = {"g710", "g1", "g76", "g71", "g715"};

struct mali_names {
    GPtrArray *models;
};

struct mali_names *mali_names_create(const struct import_options *options, GError **error)
{
    g_autoptr(mali_names) names = g_new(struct mali_names, 1);
    names->models = g_ptr_array_new_with_free_func((GDestroyNotify)model_destroy);
    if (options && options->gpu) {
        struct model *named = mali_model_load(options->vendor_data, options->gpu, error);
        if (!named)
            return NULL;
        g_ptr_array_add(names->models, named);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(witnesses); i++)
        g_ptr_array_add(names->models, model_load(witnesses[i], NULL));
    return g_steal_pointer(&names);
}

void mali_names_destroy(struct mali_names *names)
{
    if (!names)
        return;
    g_ptr_array_unref(names->models);
    g_free(names);
}

static struct gpu_named find(const struct mali_names *names, const char *name)
{
    struct gpu_named named = {0};
    for (unsigned i = 0; i < names->models->len && !named.event && !named.metric; i++)
        named = gpu_find_name(names->models->pdata[i], name);
    return named;
}

enum mali_kind mali_names_kind(const struct mali_names *names, const char *name)
{
    struct gpu_named named = find(names, name);
    if (named.event)
        return gpu_counter_of(named.event).index >= 0 ? MALI_COUNTER : MALI_SUM;
    return named.metric ? MALI_RATE : MALI_UNKNOWN;
}

const char *mali_names_pace(const struct mali_names *names, const char *name)
{
    const struct model_event *event = find(names, name).event;
    return event ? gpu_pace_fact(event) : NULL;
}
