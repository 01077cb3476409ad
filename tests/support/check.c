#include "support/check.h"

#include <math.h>

void check_near(double value, double expected, double tolerance, const char *expression,
                const char *file, int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %.12g, not %.12g +- %g\n", expression, value, expected, tolerance);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in: %s\n", part, text ? text : "(null)");
    _fail(file, line);
}

char *shared_path(const char *name)
{
    g_autofree char *path = g_build_filename(SOURCE_DIR, "..", "shared", name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}
