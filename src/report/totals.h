/* Totals a line at a time, as whystall stat writes them for -x and -I. @seconds is the time at
 * which an interval ended, or NAN for the whole run. */
#pragma once

#include "report/report.h"

/** Whether a report of totals lists @event by default: it is no mere input of the tree. */
bool totals_lists_event(const struct analysis *analysis, uint32_t event);

/** The columns of perf stat -x: a line for each event, then one for each known metric. */
void totals_separated(const struct report *report, const char *separator, double seconds,
                      GString *out);

/** One interval for a person to read: a line for each event, and one for level 1. */
void totals_interval(const struct report *report, double seconds, GString *out);
