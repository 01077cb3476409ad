/* Lets a test replace files of /proc and /sys. All others are the real ones. */
#pragma once

#include "host/kernel.h"
#include "support/check.h"

/* Paths, each followed by that file's text, or by NULL if it is missing. */
static const char *const *fake_files;

static inline char *read_fake_file(const char *path)
{
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    for (const char *const *file = fake_files; *file; file += 2)
        if (g_str_equal(plain, file[0]))
            return g_strdup(file[1]);
    return real_kernel.read_text(path);
}

static inline void use_fake_files(const char *const *files)
{
    static struct kernel fake;
    fake = real_kernel;
    fake.read_text = read_fake_file;
    fake_files = files;
    kernel = &fake;
}

/** Holds until the end of the block. */
#define GIVEN(...) use_fake_files((const char *const[]){__VA_ARGS__, NULL})

/** A cmocka teardown. */
static inline int use_real_files(G_GNUC_UNUSED void **state)
{
    kernel = &real_kernel;
    return 0;
}
