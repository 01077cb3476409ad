/* Brings a file, or standard input, into memory. */
#pragma once

#include "import/import.h"

/** Maps or reads @path ("-" is standard input) into @input_ret, which borrows from the result. */
GBytes *input_load(const char *path, struct input *input_ret, GError **error);

/** Says that bytes @from to @to have been read, so that a mapped file need not stay in memory.
 * They can still be read again. */
void input_release(const struct input *input, size_t from, size_t to);

/** Whether the first @limit bytes hold @text. */
bool input_contains(const struct input *input, size_t limit, const char *text);
