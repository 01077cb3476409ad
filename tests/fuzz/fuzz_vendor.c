/* Loads vendors' files. The seeds are small checkouts. In a copy of them, the input takes the place
 * of the file that it resembles most. Run it from the top of the source tree. */
#include "fuzz/exercise_model.h"
#include "fuzz/fuzz.h"
#include "import/vendor.h"
#include "import/vendor_source.h"

#include <glib/gstdio.h>

#define SEEDS "tests/fuzz/vendor"

struct seed {
    char *path, *checkout; /* in the copy */
    char *text;
    size_t size;
};

static GArray *seeds;
static GPtrArray *created; /* paths, each after its folder's */

static void put(const char *path, const void *data, size_t size)
{
    g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

/* Takes over @to. */
static void copy(const char *from, char *to, char *checkout)
{
    struct seed seed = {to, checkout};
    g_ptr_array_add(created, to);
    if (g_file_get_contents(from, &seed.text, &seed.size, NULL)) {
        put(to, seed.text, seed.size);
        g_array_append_val(seeds, seed);
        return;
    }
    g_mkdir(to, 0700);
    g_autoptr(GPtrArray) paths = vendor_list(from);
    for (unsigned i = 0; i < paths->len; i++) {
        char *inner = g_strconcat(to, strrchr(paths->pdata[i], '/'), NULL);
        copy(paths->pdata[i], inner, checkout ?: inner);
    }
}

static void remove_copy(void)
{
    for (unsigned i = created->len; i > 0; i--)
        g_remove(created->pdata[i - 1]);
}

static size_t likeness(const struct seed *seed, const uint8_t *data, size_t size)
{
    size_t same = 0;
    for (size_t i = 0; i < MIN(size, seed->size); i++) {
        same += (uint8_t)seed->text[i] == data[i];
        same += (uint8_t)seed->text[seed->size - 1 - i] == data[size - 1 - i];
    }
    return same;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!seeds) {
        seeds = g_array_new(false, false, sizeof(struct seed));
        created = g_ptr_array_new();
        copy(SEEDS, g_dir_make_tmp(NULL, NULL), NULL);
        atexit(remove_copy);
    }
    const struct seed *best = &g_array_index(seeds, struct seed, 0);
    for (unsigned i = 1; i < seeds->len; i++)
        if (likeness(&g_array_index(seeds, struct seed, i), data, size) >
            likeness(best, data, size))
            best = &g_array_index(seeds, struct seed, i);
    put(best->path, data, size);
    bool hybrid = size % 4 == 0 && g_str_has_suffix(best->checkout, "/intel");
    g_autoptr(model) model =
        vendor_model_load(best->checkout, hybrid ? "GenuineIntel-99-2-0" : "example", NULL);
    put(best->path, best->text, best->size);
    if (model)
        exercise_model(model);
    return 0;
}
