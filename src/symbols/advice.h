/* Notes that say why code has no names or lines, and how to get them. */
#pragma once

#include "symbols/module.h"

/** A module's part of the run's time. */
struct module_shares {
    double all, unnamed;
    bool lacks_lines;
};

/** Adds a note if enough of the time is affected. */
void advise_on_module(struct profile *profile, struct module *module, struct module_shares shares);

/** The Debian package with the debug information for @path, going by the lists of installed files
 * in the folder @dpkg_info; or NULL. g_free() it. */
char *debug_package_for(const char *dpkg_info, const char *path);
