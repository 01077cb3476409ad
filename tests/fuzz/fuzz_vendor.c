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

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Most changes to bytes only break the JSON, so three in four change one value of it instead. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static const char *const others[] = {"null", "\"\"", "[null]", "{}", "-1", "1e999", "\" \""};
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    const char *start = size && seed % 4 ? strstr(text->str + seed / 64 % size, ": \"") : NULL;
    const char *end = start ? strchr(start + 3, '"') : NULL;
    if (!end)
        return LLVMFuzzerMutate(data, size, room);
    char inner[256] = {0};
    g_strlcpy(inner, start + 3, MIN(sizeof inner, (size_t)(end - start - 2)));
    inner[LLVMFuzzerMutate((uint8_t *)inner, strlen(inner), sizeof inner - 1)] = '\0';
    g_autoptr(json_object) string = json_object_new_string(inner);
    gssize at = start + 2 - text->str;
    g_string_erase(text, at, end - start - 1);
    g_string_insert(text, at,
                    seed % 4 == 1 ? others[seed / 4 % G_N_ELEMENTS(others)]
                                  : json_object_to_json_string(string));
    memcpy(data, text->str, MIN(text->len, room));
    return MIN(text->len, room);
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
