/* Arm's own driver: the handshake, the GPU's properties, and the choice of counter interface. */
#include "base/cursor.h"
#include "gpu/drivers.h"

struct version {
    uint16_t major, minor;
};

struct properties_request {
    uint64_t buffer;
    uint32_t size, flags;
};

#define KBASE_VERSION_JOB_MANAGER _IOWR(0x80, 0x00, struct version)
#define KBASE_SET_FLAGS _IOW(0x80, 0x01, uint32_t)
#define KBASE_PROPERTIES _IOW(0x80, 0x03, struct properties_request)
#define KBASE_VERSION_FIRMWARE _IOWR(0x80, 0x34, struct version)

enum { FLAG_MONITOR_ONLY = 2, FIRST_WITHOUT_VINSTR = 0xb000 };
enum { L2_SLICES = 15, SHADER_MASK = 25, L2_FEATURES = 29, GPU_ID = 55 };

static unsigned product_of(uint64_t id)
{
    bool wide = (id >> 28 & 0xf) == 0xf;
    return wide ? (id >> 56) << 12 | (id >> 32 & 0xff) : id >> 16 & 0xf00f;
}

/* Each property is a key, whose low bits give its size, and then its value, with no padding. */
static void parse_properties(struct gpu_device *device, struct cursor in)
{
    uint32_t key;
    for (uint64_t value = 0; cursor_u32(&in, &key) && cursor_read(&in, 1U << (key & 3), &value);
         value = 0) {
        if (key >> 2 == L2_SLICES)
            device->l2_slices = (uint8_t)value;
        else if (key >> 2 == SHADER_MASK)
            device->core_mask = value;
        else if (key >> 2 == L2_FEATURES)
            gpu_set_l2_features(device, value);
        else if (key >> 2 == GPU_ID)
            device->product = product_of(value);
    }
}

static bool read_properties(struct gpu_device *device)
{
    struct properties_request request = {0};
    int size = gpu_ioctl(device->fd, KBASE_PROPERTIES, &request);
    if (size < 0)
        return false;
    g_autofree uint8_t *buffer = g_malloc0(size);
    request = (struct properties_request){(uintptr_t)buffer, size};
    if (gpu_ioctl(device->fd, KBASE_PROPERTIES, &request) < 0)
        return false;
    parse_properties(device, (struct cursor){buffer, size});
    errno = EPROTO;
    return device->core_mask && device->l2_slices;
}

bool kbase_start(struct gpu_device *device, GError **error)
{
    struct version version = {0};
    bool firmware = gpu_ioctl(device->fd, KBASE_VERSION_JOB_MANAGER, &version) < 0;
    if (firmware && gpu_ioctl(device->fd, KBASE_VERSION_FIRMWARE, &version) < 0)
        return errno == EACCES
                   ? gpu_fail(device, "talk to", error)
                   : fail(error,
                          "%s does not answer as Arm's kbase driver does from release r21 on (%s); "
                          "update the driver, or capture with Streamline",
                          device->path, g_strerror(errno));
    if (gpu_ioctl(device->fd, KBASE_SET_FLAGS, &(uint32_t){FLAG_MONITOR_ONLY}) < 0 ||
        !read_properties(device))
        return gpu_fail(device, "identify the GPU at", error);
    /* The first releases of kinstr_prfcnt have faults, so vinstr is used while there is a choice.
     */
    bool kinstr =
        device->product >= FIRST_WITHOUT_VINSTR ||
        (version.major << 16 | version.minor) >= (firmware ? 1 << 16 | 17 : 11 << 16 | 37);
    return (kinstr ? kinstr_start(device) : vinstr_start(device)) ||
           gpu_fail(device, "start the counters of", error);
}
