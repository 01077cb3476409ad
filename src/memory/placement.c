#include "memory/placement.h"

#include "memory/cache.h"
#include "memory/curves.h"

#include <math.h>

#define CACHE_NAME "memory-1"
#define GROUP "memory"

/* Below this share of the peak, a program's traffic is not worth a sentence. */
#define NOTABLE_SHARE 0.01

enum { MOST_POINTS = 64 };

static double kept_number(GKeyFile *file, const char *key)
{
    double number;
    return file && cache_numbers(file, GROUP, key, 1, &number) ? number : NAN;
}

bool placement_keep(const struct survey *survey, GError **error)
{
    g_autoptr(GKeyFile) kept = cache_read(CACHE_NAME);
    if (!survey->representative || kept_number(kept, "cores") > survey->cores)
        return true;
    const GArray *curve = survey->loaded[MIX_READ];
    unsigned count = MIN(curve->len, MOST_POINTS);
    double rates[MOST_POINTS], times[MOST_POINTS];
    for (unsigned i = 0; i < count; i++) {
        rates[i] = g_array_index(curve, struct loaded_point, i).bytes_per_second;
        times[i] = g_array_index(curve, struct loaded_point, i).ns;
    }
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_integer(file, GROUP, "cores", survey->cores);
    g_key_file_set_double(file, GROUP, "peak_bytes_per_second", survey->peak_bytes_per_second);
    g_key_file_set_integer(file, GROUP, "points", count);
    g_key_file_set_double_list(file, GROUP, "bytes_per_second", rates, count);
    g_key_file_set_double_list(file, GROUP, "ns", times, count);
    return cache_write(CACHE_NAME, file, error);
}

/** Empty if the survey had one core, or the file is damaged. */
static GArray *kept_curve(GKeyFile *file)
{
    GArray *curve = g_array_new(false, false, sizeof(struct loaded_point));
    double rates[MOST_POINTS], times[MOST_POINTS], points = kept_number(file, "points");
    size_t count = points <= MOST_POINTS ? (size_t)points : 0;
    if (!cache_numbers(file, GROUP, "bytes_per_second", count, rates) ||
        !cache_numbers(file, GROUP, "ns", count, times))
        return curve;
    for (size_t i = 0; i < count; i++) {
        struct loaded_point point = {rates[i], times[i]};
        g_array_append_val(curve, point);
    }
    return curve;
}

static void add_latency(struct profile *profile, const GArray *curve, double rate,
                        GString *sentence)
{
    const struct loaded_point *points = (const struct loaded_point *)curve->data;
    g_autoptr(GString) pairs = g_string_new(NULL);
    for (unsigned i = 0; i < curve->len; i++)
        g_string_append_printf(pairs, "%s%.0f:%.0f", i ? " " : "", points[i].bytes_per_second,
                               points[i].ns);
    bool beyond;
    double ns = curve_latency_at(curve, rate, &beyond);
    profile_set_fact(profile, "memory_curve", pairs->str);
    profile_set_number(profile, "memory_idle_ns", points->ns);
    if (!beyond)
        profile_set_number(profile, "memory_loaded_ns", ns);
    g_string_append_printf(sentence, "; latency there is %s%.1f times idle",
                           beyond ? "at least " : "", fmax(ns / points->ns, 1));
}

void placement_add(struct profile *profile)
{
    double rate = profile_number(profile, "dram_bytes_per_second");
    if (!(rate >= 0))
        return;
    g_autoptr(GKeyFile) file = cache_read(CACHE_NAME);
    double peak = kept_number(file, "peak_bytes_per_second");
    if (isnan(peak))
        return;
    profile_set_number(profile, "memory_peak_bytes_per_second", peak);
    g_autoptr(GString) sentence = g_string_new(NULL);
    g_string_printf(sentence, "The program moves %.*f GB/s%s, %.0f%% of peak", rate < 1e10,
                    rate / 1e9, g_strcmp0(profile->engine, "replay") == 0 ? " (modelled)" : "",
                    100 * rate / peak);
    g_autoptr(GArray) curve = kept_curve(file);
    if (curve->len > 0)
        add_latency(profile, curve, rate, sentence);
    if (rate >= NOTABLE_SHARE * peak)
        profile_note(profile, "memory_curve", "%s.", sentence->str);
}
