/* hwloc asks libudev only about disks, and does without it when udev_new() gives nothing. */
#include <stddef.h>

static void *nothing(void)
{
    return NULL;
}

#define ABSENT(name) void *name(void) __attribute__((alias("nothing")))

ABSENT(udev_new);
ABSENT(udev_unref);
ABSENT(udev_device_new_from_subsystem_sysname);
ABSENT(udev_device_get_property_value);
ABSENT(udev_device_unref);
