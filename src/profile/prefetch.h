/* Loads the .stall files of a long list ahead of their turn, on the other processors. */
#pragma once

#include "profile/profile.h"

/** Borrows @paths. */
struct prefetch *prefetch_create(char *const *paths, size_t count);
void prefetch_destroy(struct prefetch *prefetch);
DEFINE_AUTOPTR(prefetch);

/** The profile at the next path, which the caller owns. NULL if that is anything but a sound .stall
 * file: the caller then reads it in the usual way, which also gives the error. */
struct profile *prefetch_next(struct prefetch *prefetch);
