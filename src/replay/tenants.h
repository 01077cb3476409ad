/* What others take of the machine while the program runs: of its core, of L3 and of DRAM. */
#pragma once

#include "memory/calibration.h"
#include "memory/retention.h"

struct tenants {
    double own_width, widest; /* of this machine's core: on paper, and as it has been seen */
    struct canaries canaries;
    double l3_seconds; /* that L3 keeps a line, lately; 0 for no limit */
    double dram_cycles, dram_cycles_by_l3_log;
};

void tenants_init(struct tenants *tenants, double own_width);
void tenants_deinit(struct tenants *tenants);

/** The share of its core that a thread had, given how fast it ran nops. */
double tenants_core_share(struct tenants *tenants, double nops_per_cycle);

/** Brings l3_seconds, and DRAM's latency in @memory, up to date. See retention_measure(). */
void tenants_probe_memory(struct tenants *tenants, struct calibration *memory,
                          bool (*sleep)(void *data, int64_t microseconds), void *data);

/** Notes that a burst which had @l3_bytes of L3 stands for @cycles of waiting for DRAM. */
void tenants_note_burst(struct tenants *tenants, double l3_bytes, double cycles);

/** What the program typically had of L3 while it waited for DRAM; NAN if it never did. */
double tenants_l3_bytes(const struct tenants *tenants);
