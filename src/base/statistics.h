/* Summaries of a list of numbers. */
#pragma once

#include <stddef.h>

/** Sorts the @count values, of which there is at least one, and returns their median. */
double median(double *values, size_t count);
