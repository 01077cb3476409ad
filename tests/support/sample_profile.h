/* A small profile with something in every table, for the tests of the store and of merging. */
#pragma once

#include "profile/profile.h"

/** In @seconds of user time, "hot" takes three quarters and "cold" the rest. */
struct profile *sample_profile(double seconds);

/** Everything in @profile as text, to compare two of them. */
char *sample_profile_dump(const struct profile *profile);
