#include "symbols/symbol.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

static char *without_version(const char *name)
{
    const char *version = strstr(name, "@@") ?: strstr(name, "@GLIBC");
    return version ? g_strndup(name, version - name) : g_strdup(name);
}

static char *demangle(const struct symbol *symbol, bool full)
{
    g_autofree char *name = without_version(symbol->name);
    /* Rust's instances of one generic function share a name on purpose. */
    char *demangled = rust_demangle(name, DMGL_NO_OPTS);
    bool rust = demangled;
    if (!rust) {
        g_autofree char *stem = g_strndup(name, strcspn(name, ".@"));
        demangled = cplus_demangle_v3(stem, full ? DMGL_PARAMS | DMGL_ANSI : DMGL_ANSI);
    }
    GString *text = g_string_new(demangled ?: name);
    if (demangled && !rust)
        g_string_append(text, name + strcspn(name, ".@"));
    if (full && !rust && symbol->unit)
        g_string_append_printf(text, " (%s)", symbol->unit);
    free(demangled);
    return g_string_free(text, false);
}

char *symbol_short_name(const struct symbol *symbol)
{
    return demangle(symbol, false);
}

char *symbol_full_name(const struct symbol *symbol)
{
    return demangle(symbol, true);
}
