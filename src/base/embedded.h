/* The text files that are built into the binary, by their path in the source tree. */
#pragma once

struct embedded_file {
    const char *path;
    const char *text;
};

/** Sorted by path, and ended by a NULL path. */
extern const struct embedded_file embedded_files[];

/** The text of @path, such as "models/cpu/zen4.ini", or NULL. */
const char *embedded_text(const char *path);
