/* hwloc asks libudev only about disks, and does without it when udev_new() gives nothing. */
#include <stddef.h>

static void *nothing(void)
{
    return NULL;
}

#define ABSENT __attribute__((alias("nothing")))

void *udev_new(void) ABSENT;
void *udev_unref(void) ABSENT;
void *udev_device_new_from_subsystem_sysname(void) ABSENT;
void *udev_device_get_property_value(void) ABSENT;
void *udev_device_unref(void) ABSENT;
