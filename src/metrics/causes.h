/* The diagnosis for CPUs: its findings (causes.c) and its headline (headline.c). */
#pragma once

#include "metrics/findings.h"

/** From this share of the time, a cause is worth a headline. */
#define SIZEABLE 0.1

void causes_find(struct analysis *analysis);
void causes_headline(struct analysis *analysis);
/** Offers a headline if the program mostly waited, which holds however briefly it computed. */
void waiting_headline(struct analysis *analysis);

enum standing { STANDING_STALL, STANDING_WORK, STANDING_NO_REMEDY };

enum standing standing_of(const struct metric *metric);
/** @metric's share of @row's time; 0 if it is NULL, unknown or impossible. */
double share_of(const struct row *row, const struct metric *metric);
/** The child that names the cause better than @node does, or NULL. */
const struct metric *telling_child(const struct row *row, const struct metric *node);

/** The share of the run's time that is kernel time without causes. */
double kernel_share(const struct analysis *analysis);
bool mostly_waits(const struct analysis *analysis);
/** "2.0 s of 2.1 s elapsed". */
const char *waiting_text(const struct analysis *analysis);
