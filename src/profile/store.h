/* The .stall file: a profile as one SQLite database. docs/profile-format.md has its tables. */
#pragma once

#include "profile/profile.h"

/** Writes under a temporary name, then renames. The previous file stays as @path.old; on failure
 * both are left as they were. */
bool store_save(const struct profile *profile, const char *path, GError **error);

/** Whether these first bytes of a file are those of a database. */
bool store_recognise(const void *data, size_t size);

/** Reads a profile from the bytes of its file; @name is for messages. */
struct profile *store_load(const char *name, const void *data, size_t size, GError **error);
