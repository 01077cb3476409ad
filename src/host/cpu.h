/* Which processor this is. */
#pragma once

#include <stdbool.h>

struct host_cpu {
    /* "GenuineIntel-6-8F-8" or "AuthenticAMD-26-2-1": vendor, decimal family, hex model and
     * stepping. On Arm the MIDR, as "0x00000000410fd493". */
    char identity[64];
    char brand[64];
    bool smt_on;
    bool guest;
};

struct host_cpu host_cpu(void);
