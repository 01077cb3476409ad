/* Finds, among another tool's events, those that count how many stalls began. */
#pragma once

#include "profile/profile.h"

/** Adds an episode source for each event that counts stalled cycles and was also counted with edge
 * detection. The cause is that event's name. */
void edges_pair(struct profile *profile);
