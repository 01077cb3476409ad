#include "replay/tenants.h"

#include <math.h>

/* Not every core runs nops at its full width, but all reach this share of it when alone. */
#define LEAST_QUIET_WIDTH 0.78

/* The weight of one probe against those before it. */
#define DRAM_NEWS 0.2

void tenants_init(struct tenants *tenants, double own_width)
{
    *tenants = (struct tenants){own_width, LEAST_QUIET_WIDTH * own_width};
}

void tenants_deinit(struct tenants *tenants)
{
    canaries_deinit(&tenants->canaries);
}

double tenants_core_share(struct tenants *tenants, double nops_per_cycle)
{
    tenants->widest = CLAMP(nops_per_cycle, tenants->widest, tenants->own_width);
    /* Nops alone may be held up by the front end, but a sibling takes its part of the whole. */
    return nops_per_cycle > 0.87 * tenants->widest ? 1
                                                   : MAX(nops_per_cycle / tenants->own_width, 0.5);
}

void tenants_probe_memory(struct tenants *tenants, struct calibration *memory,
                          bool (*sleep)(void *data, int64_t microseconds), void *data)
{
    struct retention retention;
    if (!(tenants->canaries.buffer.data ||
          canaries_init(&tenants->canaries, (size_t)memory->bytes[LEVEL_L2], NULL)) ||
        !retention_measure(&tenants->canaries, sleep, data, &retention))
        return;
    double *dram = &memory->latency_ns[LEVEL_DRAM];
    *dram += DRAM_NEWS * (CLAMP(retention.dram_ns, *dram / 2, *dram * 2) - *dram);
    double seconds = retention_seconds(&retention, memory->latency_ns[LEVEL_L3]);
    tenants->l3_seconds = isfinite(seconds) ? seconds : 0;
}

void tenants_note_burst(struct tenants *tenants, double l3_bytes, double cycles)
{
    tenants->dram_cycles += cycles;
    tenants->dram_cycles_by_l3_log += cycles * log(l3_bytes);
}

double tenants_l3_bytes(const struct tenants *tenants)
{
    return exp(tenants->dram_cycles_by_l3_log / tenants->dram_cycles);
}
