#include "support/small_model.h"

#include "support/check.h"

struct model *small_model_parse(const char *text, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, text, -1, G_KEY_FILE_NONE, error))
        return NULL;
    return model_create("small", file, error);
}

#define NODE(id, parent, unit, formula)                                                            \
    "[" id "]\nparent=" parent "\nunit=" unit "\nformula=" formula "\n"

struct model *small_model(void)
{
    static const char *const sections[] = {
        "[model]\nkind=cpu\n",
        "[events]\nslots=\ncycles=\ndone=\nempty=\nwrong=\nfull=\nfull_mem=\n",
        "l2=\ndram=\nbusy=\nslow=\nsaved=\n",
        NODE("retiring", "root", "slots", "done / slots"),
        NODE("frontend_bound", "root", "slots", "empty / slots"),
        NODE("bad_speculation", "root", "slots", "wrong / slots") "locate=wrong\n",
        NODE("backend_bound", "root", "slots", "full / slots"),
        NODE("core_bound", "backend_bound", "slots", "backend_bound - memory_bound"),
        NODE("memory_bound", "backend_bound", "slots", "full_mem / slots") "remedied_by=memory\n",
        NODE("l2_bound", "memory_bound", "stall cycles", "l2 / cycles"),
        NODE("dram_bound", "memory_bound", "stall cycles", "dram / cycles") "locate=dram\n",
        NODE("mem_bandwidth", "dram_bound", "cycles", "busy / cycles"),
        NODE("mem_latency", "dram_bound", "cycles", "slow / cycles"),
        "[gain_memory]\ngain=memory\nideal=no misses\nunit=slots\nformula=saved / slots\n",
        NULL,
    };
    g_autofree char *text = g_strjoinv("", (char **)sections);
    g_autoptr(GError) error = NULL;
    struct model *model = small_model_parse(text, &error);
    assert_no_error(error);
    return model;
}

void small_add(struct profile *profile, const char *function, unsigned line, const char *event,
               double count)
{
    uint32_t place = 0;
    if (function) {
        place = profile_place(profile, profile_function(profile, "/bin/app", function), line);
        PROFILE_PLACE(profile, place)->file = profile_text(profile, "/src/app.c");
        PROFILE_PLACE(profile, place)->line = line;
    }
    profile_add(profile, profile_event(profile, event), (struct where){place},
                (struct amount){count});
}

const struct result *small_result(const struct analysis *analysis, const struct row *row,
                                  const char *id)
{
    const struct metric *metric = model_find_metric(analysis->model, id);
    assert_non_null(metric);
    return row_result(row ? row : &analysis->total, metric);
}

const struct finding *small_finding(const struct analysis *analysis, const char *id)
{
    for (unsigned i = 0; i < analysis->findings->len; i++)
        if (g_str_equal(((const struct finding *)analysis->findings->pdata[i])->id, id))
            return analysis->findings->pdata[i];
    return NULL;
}
