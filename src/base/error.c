#include "base/error.h"

void error_set(GError **error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (code)
        g_set_error(error, WHYSTALL_ERROR, code, "%s: %s", message, g_strerror(code));
    else
        g_set_error_literal(error, WHYSTALL_ERROR, 0, message);
}
