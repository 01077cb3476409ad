#include "symbols/ranges.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

void ranges_deinit(struct ranges *ranges)
{
    g_free(ranges->items);
    *ranges = (struct ranges){0};
}

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    if (start >= end)
        return;
    if (ranges->count == ranges->capacity) {
        ranges->capacity = MAX(16, 2 * ranges->capacity);
        ranges->items = g_renew(struct range, ranges->items, ranges->capacity);
    }
    ranges->items[ranges->count++] = (struct range){start, end, value};
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t positions[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        positions[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        positions[digit] += positions[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[positions[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: qsort() would be most of the cost of opening a large library. */
static void sort_by_start(struct ranges *ranges)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < ranges->count; i++)
        varying |= ranges->items[i].start ^ ranges->items[0].start;
    g_autofree struct range *spare = g_new(struct range, ranges->capacity);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        struct range *from = ranges->items;
        sort_by_digit(from, spare, ranges->count, shift);
        ranges->items = spare;
        spare = from;
    }
}

void ranges_sort(struct ranges *ranges)
{
    size_t first = ranges->sorted;
    for (size_t i = MAX(first, 1); i < ranges->count; i++) {
        if (ranges->items[i].start < ranges->items[i - 1].start) {
            sort_by_start(ranges);
            first = 0;
            break;
        }
    }
    for (size_t i = first; i < ranges->count; i++)
        ranges->items[i].reach = MAX(ranges->items[i].end, i ? ranges->items[i - 1].reach : 0);
    ranges->sorted = ranges->count;
}

static const struct range *find_before(const struct ranges *ranges, size_t limit, uint64_t address)
{
    for (size_t i = limit; i-- > 0 && ranges->items[i].reach > address;)
        if (ranges->items[i].end > address)
            return &ranges->items[i];
    return NULL;
}

const struct range *ranges_find(struct ranges *ranges, uint64_t address)
{
    ranges_sort(ranges);
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return find_before(ranges, low, address);
}

const struct range *ranges_outer(const struct ranges *ranges, const struct range *inner,
                                 uint64_t address)
{
    return find_before(ranges, inner - ranges->items, address);
}

const struct range *ranges_find_highest(struct ranges *ranges, uint64_t address)
{
    const struct range *best = ranges_find(ranges, address);
    for (const struct range *at = best; at; at = ranges_outer(ranges, at, address))
        if (at->value > best->value)
            best = at;
    return best;
}
