/* What every C test includes: cmocka, and a few assertions of our own. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a fail() of its own. Tests use fail_msg(). */
#undef fail
#include <cmocka.h>
#undef fail
#define fail(...) (_fail(__FILE__, __LINE__), g_abort())

/** Declares a test case. */
#define TEST(name) static void name(G_GNUC_UNUSED void **state)

/** The exit status of a test program that cannot run here. */
enum { EXIT_SKIPPED = 77 };

#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_no_error(error)                                                                     \
    do {                                                                                           \
        if (error)                                                                                 \
            fail_msg("%s", (error)->message);                                                      \
    } while (0)

void check_near(double value, double expected, double tolerance, const char *expression,
                const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/** The path of @name in the shared data beside the checkout, or NULL if it is not there. */
char *shared_path(const char *name);
