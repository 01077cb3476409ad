/* Finds the GPU and its driver. */
#include "gpu/drivers.h"

#include <fcntl.h>

#define KBASE_PATH "/dev/mali0"

/* The kernel driver of a DRM node such as "renderD128", or NULL. */
static char *driver_of(const char *node)
{
    g_autofree char *path = g_strdup_printf("/sys/class/drm/%s/device/uevent", node);
    g_autofree char *text = kernel->read_text(path);
    const char *line = text ? strstr(text, "DRIVER=") : NULL;
    if (!line)
        return NULL;
    line += strlen("DRIVER=");
    return g_strndup(line, strcspn(line, "\n"));
}

static bool is_mali_driver(const char *driver)
{
    return driver && g_strv_contains((const char *[]){"panfrost", "panthor", "lima", NULL}, driver);
}

static char *find_render_node(void)
{
    g_auto(GStrv) nodes = kernel->list("/sys/class/drm");
    for (char **node = nodes; node && *node; node++) {
        g_autofree char *driver = g_str_has_prefix(*node, "renderD") ? driver_of(*node) : NULL;
        if (is_mali_driver(driver))
            return g_strconcat("/dev/dri/", *node, NULL);
    }
    return NULL;
}

/* Android lets few programs list /dev, so the only way to find kbase is to open it. */
static char *find_device(void)
{
    int fd = kernel->open(KBASE_PATH, O_RDONLY);
    bool present = fd >= 0 || errno != ENOENT;
    if (fd >= 0)
        kernel->close(fd);
    return present ? g_strdup(KBASE_PATH) : find_render_node();
}

bool gpu_device_exists(void)
{
    g_autofree char *path = find_device();
    return path;
}

static bool start(struct gpu_device *device, GError **error)
{
    g_autofree char *node = g_path_get_basename(device->path), *driver = driver_of(node);
    if (g_strcmp0(driver, "panthor") == 0)
        return fail(error,
                    "%s has the Panthor driver, which gives no access to the counters; boot a "
                    "kernel with Arm's kbase driver (mali_kbase), as most vendors' kernels have",
                    device->path);
    if (driver && !g_str_equal(driver, "panfrost"))
        return fail(
            error,
            "%s has the driver %s, and so is no Mali-G31 or later; name another with --device",
            device->path, driver);
    if (!driver && !g_str_has_prefix(node, "mali"))
        return fail(error,
                    "%s is no Mali device; give --device a node such as " KBASE_PATH
                    " or /dev/dri/renderD128, or leave it out",
                    device->path);
    device->fd = kernel->open(device->path, driver ? O_RDWR : O_RDONLY);
    if (device->fd < 0)
        return gpu_fail(device, "open", error);
    return driver ? panfrost_start(device, error) : kbase_start(device, error);
}

struct gpu_device *gpu_device_open(const char *path, GError **error)
{
    g_autoptr(gpu_device) device = g_new(struct gpu_device, 1);
    *device = (struct gpu_device){
        .path = path ? g_strdup(path) : find_device(), .fd = -1, .reader_fd = -1};
    if (!device->path) {
        error_set(error, 0,
                  "this machine has no Mali GPU: there is no " KBASE_PATH
                  " and no Panfrost device; "
                  "run whystall gpu on the phone or board, or give whystall report a capture from "
                  "Streamline or Perfetto");
        return NULL;
    }
    return start(device, error) ? g_steal_pointer(&device) : NULL;
}

void gpu_device_destroy(struct gpu_device *device)
{
    if (!device)
        return;
    if (device->map)
        kernel->munmap(device->map, device->map_size);
    if (device->reader_fd >= 0)
        kernel->close(device->reader_fd);
    if (device->fd >= 0)
        kernel->close(device->fd);
    g_free(device->path);
    g_free(device);
}

bool gpu_device_sample(struct gpu_device *device, struct gpu_sample *sample_ret, GError **error)
{
    *sample_ret = (struct gpu_sample){0};
    return device->driver->sample(device, sample_ret, error);
}
