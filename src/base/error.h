/* One error convention: a function that can fail returns false or NULL and sets a GError. The
 * message is complete as it stands: what failed, on which file or value, and the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** Our domain. The code is the errno that caused the failure, or 0. */
#define WHYSTALL_ERROR g_quark_from_static_string("whystall")

void error_set(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/** Sets @error and is false: `return fail(error, "%s: line %d has no count", path, line);` */
#define fail(error, ...) (error_set(error, 0, __VA_ARGS__), false)

/** The same, with ": " and the text of errno @code appended. */
#define fail_errno(error, code, ...) (error_set(error, code, __VA_ARGS__), false)
