#include "symbols/listing.h"

#include "symbols/ranges.h"

#include <stdio.h>
#include <stdlib.h>

/* kallsyms gives no sizes, so a symbol runs to the next, within reason. */
enum { LARGEST_KERNEL_FUNCTION = 1 << 17 };

struct listing {
    FILE *file;
    enum listing_format format;
    char *line;
    size_t line_capacity;
    GString *names;
    struct ranges ranges; /* the value is an offset in names */
    uint64_t last_start, text, stext;
    bool hidden, in_modules, ended;
};

struct listing *listing_open(const char *path, enum listing_format format)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){.file = file, .format = format, .names = g_string_new(NULL)};
    return listing;
}

void listing_destroy(struct listing *listing)
{
    if (!listing)
        return;
    fclose(listing->file);
    free(listing->line);
    g_string_free(listing->names, true);
    ranges_deinit(&listing->ranges);
    g_free(listing);
}

static void add(struct listing *listing, uint64_t start, uint64_t size, const char *name,
                const char *ends)
{
    ranges_add(&listing->ranges, start, start + MIN(size, UINT64_MAX - start), listing->names->len);
    g_string_append_len(listing->names, name, strcspn(name, ends));
    g_string_append_c(listing->names, '\0');
}

/* "ffffffff81000000 T name", and then "\t[module]" outside the kernel's image. */
static void parse_kallsyms(struct listing *listing, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return;
    const char *name = rest + 3;
    listing->hidden = !start;
    listing->in_modules = listing->in_modules || strchr(name, '\t');
    listing->last_start = start;
    if (strcmp(name, "_text\n") == 0)
        listing->text = start;
    if (strcmp(name, "_stext\n") == 0)
        listing->stext = start;
    if (start && !g_str_has_prefix(name, "__pfx_"))
        add(listing, start, LARGEST_KERNEL_FUNCTION, name, "\t\n");
}

/* "START SIZE name", in hex. */
static void parse_perf_map(struct listing *listing, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t size = strtoull(rest, &rest, 16);
    if (rest[0] == ' ' && !strchr("\r\n", rest[1]))
        add(listing, start, size, rest + 1, "\r\n");
}

static bool read_line(struct listing *listing)
{
    ssize_t length = getline(&listing->line, &listing->line_capacity, listing->file);
    if (length <= 0 || listing->line[length - 1] != '\n') {
        /* The writer may be in the middle of this line. */
        if (length > 0)
            fseek(listing->file, -length, SEEK_CUR);
        clearerr(listing->file);
        return false;
    }
    if (listing->format == LISTING_KALLSYMS)
        parse_kallsyms(listing, listing->line);
    else
        parse_perf_map(listing, listing->line);
    return true;
}

/* The image's symbols come first and in order. Modules follow in any, at higher or lower
 * addresses. */
static bool has_passed(const struct listing *listing, uint64_t address)
{
    return listing->hidden || (!listing->in_modules && listing->stext &&
                               listing->stext <= address && address < listing->last_start);
}

/* Reads on until @address is passed, or to the end of a perf map. */
static void listing_read_to(struct listing *listing, uint64_t address)
{
    if (listing->format == LISTING_KALLSYMS) {
        while (!listing->ended && !has_passed(listing, address))
            listing->ended = !read_line(listing);
    } else {
        while (read_line(listing))
            continue;
    }
}

bool listing_find(struct listing *listing, uint64_t address, struct symbol *symbol_ret)
{
    listing_read_to(listing, address);
    const struct range *range = listing->format == LISTING_KALLSYMS
                                    ? ranges_find(&listing->ranges, address)
                                    : ranges_find_highest(&listing->ranges, address);
    if (range)
        *symbol_ret = (struct symbol){range->start, range->end, listing->names->str + range->value};
    return range;
}

uint64_t listing_landmark(struct listing *listing, const char *name)
{
    while (!listing->stext && !listing->hidden && read_line(listing))
        continue;
    listing_read_to(listing, listing->stext);
    return strcmp(name, "_text") == 0    ? listing->text
           : strcmp(name, "_stext") == 0 ? listing->stext
                                         : 0;
}
