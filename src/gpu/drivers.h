/* What the drivers share. Each start function is given an open device, and sets its driver. */
#pragma once

#include "gpu/device.h"
#include "host/kernel.h"

#include <errno.h>
#include <sys/ioctl.h>

bool kbase_start(struct gpu_device *device, GError **error);
bool panfrost_start(struct gpu_device *device, GError **error);

/* kbase's two ways to its counters. These are false with errno set. */
bool vinstr_start(struct gpu_device *device);
bool kinstr_start(struct gpu_device *device);

/** ioctl(), tried again if a signal interrupts it. */
int gpu_ioctl(int fd, unsigned long request, void *argument);

/** Maps device->map_size bytes of the reader. False with errno set. */
bool gpu_map_reader(struct gpu_device *device);
/** Waits until the reader has a sample. False with errno set. */
bool gpu_await_reader(const struct gpu_device *device);

/** Sets @error for a failure with errno to @what, with the remedy if it is known. Always false. */
bool gpu_fail(const struct gpu_device *device, const char *what, GError **error);

/** Sets the bus's width from the register L2_FEATURES. */
void gpu_set_l2_features(struct gpu_device *device, uint64_t features);

/* vinstr and Panfrost give a dump as the hardware writes it. */
size_t gpu_dump_size(const struct gpu_device *device);
void gpu_dump_read(const struct gpu_device *device, const uint32_t *dump,
                   struct gpu_sample *sample);
/** Gives @sample the time since the one before. */
void gpu_stamp(struct gpu_device *device, int64_t ns, struct gpu_sample *sample);
