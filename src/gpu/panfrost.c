/* The open driver for Bifrost and the first Valhall GPUs. */
#include "base/clock.h"
#include "gpu/drivers.h"

struct parameter {
    uint32_t id, pad;
    uint64_t value;
};

struct enabling {
    uint32_t enable, set;
};

/* Older kernels know only the first member, and DRM lets them ignore the rest. */
struct dump {
    uint64_t buffer;
    uint32_t state, pad;
};

#define PANFROST_PARAMETER _IOWR('d', 0x44, struct parameter)
#define PANFROST_ENABLE _IOW('d', 0x46, struct enabling)
#define PANFROST_DUMP _IOWR('d', 0x47, struct dump)

enum { PRODUCT = 0, SHADER_MASK = 2, L2_FEATURES = 8, MEMORY_FEATURES = 11 };
enum { STATE_SESSION_DEAD = 1, FIRST_BIFROST = 0x6000, MALI_T600 = 0x6956 };

static bool get_parameter(const struct gpu_device *device, uint32_t id, uint64_t *value_ret)
{
    struct parameter parameter = {id};
    bool known = gpu_ioctl(device->fd, PANFROST_PARAMETER, &parameter) >= 0;
    *value_ret = parameter.value;
    return known;
}

static bool enable(const struct gpu_device *device)
{
    return gpu_ioctl(device->fd, PANFROST_ENABLE, &(struct enabling){1}) >= 0;
}

/* Any state means that the GPU was reset, which clears the counters. */
static bool sample_panfrost(struct gpu_device *device, struct gpu_sample *sample, GError **error)
{
    g_autofree uint32_t *values = g_malloc0(gpu_dump_size(device));
    struct dump dump = {(uintptr_t)values};
    int64_t now = clock_now_ns();
    bool dumped = gpu_ioctl(device->fd, PANFROST_DUMP, &dump) >= 0;
    if (!dumped && (dump.state & STATE_SESSION_DEAD ? !enable(device) : errno != EAGAIN))
        return gpu_fail(device, "read the counters of", error);
    gpu_dump_read(device, values, sample);
    gpu_stamp(device, now, sample);
    sample->lost |= !dumped || dump.state;
    return true;
}

bool panfrost_start(struct gpu_device *device, GError **error)
{
    static const struct gpu_driver driver = {"Panfrost", sample_panfrost};
    device->driver = &driver;
    uint64_t product, l2, memory;
    if (!get_parameter(device, PRODUCT, &product) ||
        !get_parameter(device, SHADER_MASK, &device->core_mask) ||
        !get_parameter(device, L2_FEATURES, &l2) ||
        !get_parameter(device, MEMORY_FEATURES, &memory))
        return gpu_fail(device, "identify the GPU at", error);
    if (product < FIRST_BIFROST || product == MALI_T600)
        return fail(error,
                    "%s is a Mali of the T series, whose counters whystall does not know; use "
                    "Streamline, or Mesa's panquick",
                    device->path);
    device->product = product & 0xf00f;
    device->l2_slices = (memory >> 8 & 0xf) + 1;
    gpu_set_l2_features(device, l2);
    if (enable(device))
        return true;
    if (errno != ENOSYS)
        return gpu_fail(device, "start the counters of", error);
    return fail(error,
                "Panfrost hides the counters of %s until its module parameter is set; run: echo 1 "
                "| sudo tee /sys/module/panfrost/parameters/unstable_ioctls",
                device->path);
}
