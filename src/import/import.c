#include "import/import.h"

#include "import/input.h"
#include "import/perf_data.h"

/* The first that recognises a file reads it, so the more particular come first. */
static const struct importer *const importers[] = {
    &perf_data_importer,
    NULL,
};

static const struct importer *find_importer(const struct input *input)
{
    for (const struct importer *const *importer = importers; *importer; importer++)
        if ((*importer)->recognise(input))
            return *importer;
    return NULL;
}

struct profile *import_input(const struct input *input, GError **error)
{
    if (!input->size) {
        error_set(error, 0, "%s is empty. perf stat prints to standard error: add 2>&1, or use -o",
                  input->name);
        return NULL;
    }
    const struct importer *importer = find_importer(input);
    if (!importer) {
        error_set(error, 0,
                  "%s: unknown format. Expected a whystall profile, perf.data, or the output of "
                  "perf stat, toplev, VTune or a Mali profiler as plain UTF-8 text",
                  input->name);
        return NULL;
    }
    g_autoptr(profile) profile = profile_create();
    profile->engine = profile_text(profile, importer->name);
    return importer->read(input, profile, error) ? g_steal_pointer(&profile) : NULL;
}

struct profile *import_file(const char *path, const struct import_options *options, GError **error)
{
    struct input input;
    g_autoptr(GBytes) bytes = input_load(path, &input, error);
    input.options = options;
    return bytes ? import_input(&input, error) : NULL;
}
