/* How fast the program really ran, against the model. The measured rate decides how much of the
 * time the model's causes can account for; the rest is unexplained. */
#pragma once

#include "replay/tally.h"

struct pace {
    bool is_measured;
    double ratio; /* the real instruction rate over the model's; 1 if it is not measured */
    double error; /* of the ratio, as a relative standard deviation */
    unsigned usable_bursts;
};

/** From the bursts' measured rates, whose CPU time was @user_share in user mode. */
struct pace pace_of_bursts(const GArray *bursts, double user_share);
