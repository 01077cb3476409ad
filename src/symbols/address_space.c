#include "symbols/address_space.h"

/* Past these, new mappings are ignored. The kernel allows a process 65,530 by default. */
enum { MOST_IN_A_PROCESS = 1 << 17, MOST_IN_ALL = 1 << 22 };

struct address_spaces {
    GHashTable *by_pid; /* of arrays of struct mapped, in order and apart */
    GStringChunk *texts;
    size_t total;
    /* Nearly every address is in the same mapping as the one before; or NULL. */
    struct mapped *last;
    int32_t last_pid;
};

struct address_spaces *address_spaces_create(void)
{
    struct address_spaces *spaces = g_new0(struct address_spaces, 1);
    spaces->by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    spaces->texts = g_string_chunk_new(4096);
    return spaces;
}

void address_spaces_destroy(struct address_spaces *spaces)
{
    g_hash_table_unref(spaces->by_pid);
    g_string_chunk_free(spaces->texts);
    g_free(spaces);
}

static GArray *space_of(const struct address_spaces *spaces, int32_t pid)
{
    return g_hash_table_lookup(spaces->by_pid, GINT_TO_POINTER(pid));
}

static struct mapped *entry(const GArray *space, unsigned index)
{
    return &g_array_index(space, struct mapped, index);
}

static unsigned first_ending_after(const GArray *space, uint64_t address)
{
    unsigned low = 0, high = space->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (entry(space, middle)->mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Makes @address a boundary, and returns the index of the first mapping from there on. */
static unsigned split_at(GArray *space, uint64_t address)
{
    unsigned index = first_ending_after(space, address);
    if (index == space->len || entry(space, index)->mapping.start >= address)
        return index;
    struct mapped upper = *entry(space, index);
    upper.mapping.offset += address - upper.mapping.start;
    upper.mapping.start = address;
    entry(space, index)->mapping.end = address;
    g_array_insert_val(space, index + 1, upper);
    return index + 1;
}

static const char *keep(struct address_spaces *spaces, const char *text)
{
    return text ? g_string_chunk_insert_const(spaces->texts, text) : NULL;
}

void address_spaces_map(struct address_spaces *spaces, int32_t pid, const struct mapping *mapping)
{
    spaces->last = NULL;
    if (mapping->start >= mapping->end || spaces->total >= MOST_IN_ALL)
        return;
    GArray *space = space_of(spaces, pid);
    if (!space) {
        space = g_array_new(false, false, sizeof(struct mapped));
        g_hash_table_insert(spaces->by_pid, GINT_TO_POINTER(pid), space);
    }
    if (space->len >= MOST_IN_A_PROCESS)
        return;
    spaces->total -= space->len;
    unsigned first = split_at(space, mapping->start);
    unsigned after = split_at(space, mapping->end);
    if (after > first)
        g_array_remove_range(space, first, after - first);
    struct mapped mapped = {*mapping};
    mapped.mapping.path = keep(spaces, mapping->path);
    mapped.mapping.build_id = keep(spaces, mapping->build_id);
    g_array_insert_val(space, first, mapped);
    spaces->total += space->len;
}

void address_spaces_fork(struct address_spaces *spaces, int32_t parent, int32_t child)
{
    address_spaces_forget(spaces, child);
    GArray *space = space_of(spaces, parent);
    if (!space || spaces->total >= MOST_IN_ALL)
        return;
    g_hash_table_insert(spaces->by_pid, GINT_TO_POINTER(child), g_array_copy(space));
    spaces->total += space->len;
}

void address_spaces_forget(struct address_spaces *spaces, int32_t pid)
{
    spaces->last = NULL;
    const GArray *space = space_of(spaces, pid);
    spaces->total -= space ? space->len : 0;
    g_hash_table_remove(spaces->by_pid, GINT_TO_POINTER(pid));
}

struct mapped *address_spaces_find(struct address_spaces *spaces, int32_t pid, uint64_t address)
{
    struct mapped *last = spaces->last;
    if (last && spaces->last_pid == pid && last->mapping.start <= address &&
        address < last->mapping.end)
        return last;
    GArray *space = space_of(spaces, pid);
    if (!space)
        return NULL;
    unsigned index = first_ending_after(space, address);
    if (index == space->len || entry(space, index)->mapping.start > address)
        return NULL;
    spaces->last_pid = pid;
    return spaces->last = entry(space, index);
}
