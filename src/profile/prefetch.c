#include "profile/prefetch.h"

#include "profile/store.h"

enum { MOST_AHEAD = 8 };

struct prefetch {
    char *const *paths;
    size_t count, started, taken;
    GThread *threads[MOST_AHEAD]; /* by a path's position, round and round */
};

static void *load(void *path)
{
    /* Opening a pipe would take its data from the caller. */
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    if (!file)
        return NULL;
    return store_load(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), NULL);
}

struct prefetch *prefetch_create(char *const *paths, size_t count)
{
    return g_memdup2(&(struct prefetch){paths, count}, sizeof(struct prefetch));
}

static struct profile *take(struct prefetch *prefetch)
{
    GThread *thread = prefetch->threads[prefetch->taken++ % MOST_AHEAD];
    return thread ? g_thread_join(thread) : NULL;
}

void prefetch_destroy(struct prefetch *prefetch)
{
    while (prefetch && prefetch->taken < prefetch->started)
        profile_destroy(take(prefetch));
    g_free(prefetch);
}

struct profile *prefetch_next(struct prefetch *prefetch)
{
    size_t ahead = MIN(g_get_num_processors() + 1, MOST_AHEAD);
    for (; prefetch->started < MIN(prefetch->taken + ahead, prefetch->count); prefetch->started++)
        prefetch->threads[prefetch->started % MOST_AHEAD] =
            g_thread_try_new("load", load, prefetch->paths[prefetch->started], NULL);
    return take(prefetch);
}
