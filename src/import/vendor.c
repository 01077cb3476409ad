/* Finds the vendors' checkouts in a folder, and asks each for the processor under every name. */
#include "import/vendor.h"

#include "import/vendor_source.h"

/* In order of preference: a vendor's own files come before Linux's copies of them. */
static const struct vendor_source *const sources[] = {&vendor_intel, &vendor_arm, &vendor_linux_x86,
                                                      &vendor_linux_arm64};

enum { MAX_DEPTH = 2 };

struct checkout {
    const struct vendor_source *source;
    char *root;
};

static void checkout_deinit(void *pointer)
{
    g_free(((struct checkout *)pointer)->root);
}

static void find_checkouts(const struct vendor_source *source, const char *folder, unsigned depth,
                           GArray *checkouts)
{
    static const char *const insides[] = {"", "tools/perf/pmu-events"};
    for (size_t i = 0; i < G_N_ELEMENTS(insides); i++) {
        g_autofree char *marker = g_build_filename(folder, insides[i], source->marker, NULL);
        if (g_file_test(marker, G_FILE_TEST_EXISTS)) {
            struct checkout checkout = {source, g_build_filename(folder, insides[i], NULL)};
            g_array_append_val(checkouts, checkout);
            return;
        }
    }
    g_autoptr(GPtrArray) paths = depth < MAX_DEPTH ? vendor_list(folder) : NULL;
    for (unsigned i = 0; paths && i < paths->len; i++)
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_DIR))
            find_checkouts(source, paths->pdata[i], depth + 1, checkouts);
}

static struct model *load_builtin(const char *name, GError **error)
{
    g_autofree char *matched = model_name_for(name);
    return model_load(matched ? matched : name, error);
}

/* NULL with no error if no checkout describes the processor. */
static struct model *ask_checkouts(const GArray *checkouts, const char *name,
                                   const struct model *builtin, GError **error)
{
    const char *aliases = builtin ? model_setting(builtin, "aliases") : NULL;
    g_autofree char *list = g_strjoin(";", name, builtin ? builtin->name : NULL, aliases, NULL);
    g_auto(GStrv) spellings = g_strsplit(list, ";", -1);
    for (char **spelling = spellings; *spelling; spelling++)
        for (unsigned i = 0; i < checkouts->len; i++) {
            const struct checkout *checkout = &g_array_index(checkouts, struct checkout, i);
            struct vendor_request request = {*spelling, builtin ? builtin->name : name, builtin};
            struct model *model = checkout->source->load(checkout->root, &request, error);
            if (model || *error)
                return model;
        }
    return NULL;
}

struct model *vendor_model_load(const char *folder, const char *name, GError **error)
{
    if (!folder)
        return load_builtin(name, error);
    g_autoptr(GArray) checkouts = g_array_new(false, false, sizeof(struct checkout));
    g_array_set_clear_func(checkouts, checkout_deinit);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        find_checkouts(sources[i], folder, 0, checkouts);
    if (!checkouts->len) {
        error_set(error, 0,
                  "%s holds no vendor data; give a checkout of Intel's perfmon, Linux, Arm's "
                  "telemetry-solution or libGPUCounters, or a folder of them",
                  folder);
        return NULL;
    }
    g_autoptr(model) builtin = load_builtin(name, NULL);
    GError *failure = NULL;
    struct model *model = ask_checkouts(checkouts, name, builtin, &failure);
    if (failure)
        g_propagate_error(error, failure);
    else if (!model && !builtin)
        error_set(error, 0,
                  "neither whystall nor the files under %s describe \"%s\"; update the checkout, "
                  "or name the processor as its folder there does",
                  folder, name);
    return model || failure ? model : g_steal_pointer(&builtin);
}
