#include "import/input.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { FILE_LIMIT_GIB = 64, STREAM_LIMIT_GIB = 2, BUFFER_SIZE = 4 << 20 };

static bool check_size(const char *name, uint64_t size, int limit_gib, GError **error)
{
    return size <= (uint64_t)limit_gib << 30 ||
           fail(error, "%s is too large: the limit is %d GiB for a file, and %d GiB for a pipe",
                name, FILE_LIMIT_GIB, STREAM_LIMIT_GIB);
}

static GBytes *map(int fd, struct input *input, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, error);
    if (!file) {
        g_prefix_error(error, "cannot read %s: ", input->name);
        return NULL;
    }
    input->mapped = true;
    return g_mapped_file_get_bytes(file);
}

/* Copies @buffer, which is full, and the rest of @stream to a nameless temporary file. */
static bool spool(FILE *stream, char *buffer, FILE *copy, const char *name, GError **error)
{
    uint64_t total = 0;
    for (size_t size = BUFFER_SIZE; size; size = fread(buffer, 1, BUFFER_SIZE, stream)) {
        if (!check_size(name, total += size, STREAM_LIMIT_GIB, error))
            return false;
        if (!copy || fwrite(buffer, 1, size, copy) != size || fflush(copy) != 0)
            return fail_errno(error, errno, "cannot keep %s in a temporary file", name);
    }
    return !ferror(stream) || fail_errno(error, errno, "cannot read %s", name);
}

static GBytes *read_stream(FILE *stream, struct input *input, GError **error)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    size_t size = fread(buffer, 1, BUFFER_SIZE, stream);
    if (ferror(stream)) {
        error_set(error, errno, "cannot read %s", input->name);
        return NULL;
    }
    if (size < BUFFER_SIZE)
        return g_bytes_new_take(g_steal_pointer(&buffer), size);
    g_autoptr(FILE) copy = tmpfile();
    return spool(stream, buffer, copy, input->name, error) ? map(fileno(copy), input, error) : NULL;
}

static GBytes *load(FILE *stream, struct input *input, GError **error)
{
    struct stat status;
    if (!stream || fstat(fileno(stream), &status) != 0) {
        error_set(error, errno, "cannot open %s", input->name);
        return NULL;
    }
    if (S_ISDIR(status.st_mode)) {
        error_set(error, 0,
                  "%s is a folder; name the files in it. Of one from perf record --kcore, that is "
                  "the file called data",
                  input->name);
        return NULL;
    }
    if (!S_ISREG(status.st_mode) || !status.st_size || ftell(stream) > 0)
        return read_stream(stream, input, error);
    if (!check_size(input->name, status.st_size, FILE_LIMIT_GIB, error))
        return NULL;
    return map(fileno(stream), input, error);
}

GBytes *input_load(const char *path, struct input *input_ret, GError **error)
{
    bool standard = g_str_equal(path, "-");
    *input_ret = (struct input){.name = standard ? "standard input" : path};
    g_autoptr(FILE) file = standard ? NULL : fopen(path, "re");
    GBytes *bytes = load(standard ? stdin : file, input_ret, error);
    if (bytes)
        input_ret->data = g_bytes_get_data(bytes, &input_ret->size);
    return bytes;
}

void input_release(const struct input *input, size_t from, size_t to)
{
    if (!input->mapped)
        return;
    const char *start = input->data + from;
    size_t into_page = (uintptr_t)start % getpagesize();
    madvise((char *)start - into_page, to - from + into_page, MADV_DONTNEED);
}

bool input_contains(const struct input *input, size_t limit, const char *text)
{
    return memmem(input->data, MIN(input->size, limit), text, strlen(text)) != NULL;
}
