#include "import/fields.h"

#include <string.h>

void fields_deinit(struct fields *fields)
{
    if (fields->storage)
        csv_free(&fields->parser);
    g_free(fields->storage);
    g_free(fields->at);
    *fields = (struct fields){0};
}

static void add_field(void *text, size_t size, void *context)
{
    struct fields *fields = context;
    fields->at[fields->count++] = fields->free;
    if (size)
        memcpy(fields->free, text, size);
    fields->free[size] = '\0';
    fields->free += size + 1;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

void fields_split(struct fields *fields, const char *line, char separator)
{
    size_t length = strlen(line);
    if (!fields->storage)
        csv_init(&fields->parser, 0);
    if (length >= fields->capacity) {
        fields->capacity = 2 * length + 1;
        fields->storage = g_realloc(fields->storage, fields->capacity);
        fields->at = g_renew(char *, fields->at, fields->capacity);
    }
    fields->count = 0;
    fields->free = fields->storage;
    csv_set_delim(&fields->parser, separator);
    csv_set_space_func(&fields->parser, separator == '\t' ? is_space : NULL);
    csv_parse(&fields->parser, line, length, add_field, NULL, fields);
    csv_fini(&fields->parser, add_field, NULL, fields);
}

int fields_find(const struct fields *fields, const char *name)
{
    for (unsigned i = 0; i < fields->count; i++)
        if (g_ascii_strcasecmp(fields->at[i], name) == 0)
            return i;
    return -1;
}

char fields_separator(const char *titles)
{
    AUTO_FIELDS struct fields fields = {0};
    char best = ',';
    unsigned most = 1;
    for (const char *separator = "\t;,|"; *separator; separator++) {
        fields_split(&fields, titles, *separator);
        if (fields.count > most) {
            most = fields.count;
            best = *separator;
        }
    }
    return best;
}
