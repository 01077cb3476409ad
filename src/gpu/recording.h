/* Turns a GPU's samples into a profile, in memory that does not grow with the length of the run. */
#pragma once

#include "gpu/device.h"

/** Records the counters that @model places, from now on. Borrows both. */
struct recording *recording_create(struct gpu_device *device, const struct model *model,
                                   bool every_interval, GError **error);
void recording_destroy(struct recording *recording);
DEFINE_AUTOPTR(recording);

/** Takes a sample. What came before is still good after a failure. */
bool recording_sample(struct recording *recording, GError **error);

/** The profile, or NULL if no sample was good. Call it once. */
struct profile *recording_finish(struct recording *recording, GError **error);
