#include "gpu/drivers.h"

#include <sys/mman.h>

/* A block starts with a timestamp and its enable mask. */
enum { DUMP_BLOCK_COUNTERS = 64, HEADER_COUNTERS = 4, SAMPLE_TIMEOUT_MS = 2000 };

int gpu_ioctl(int fd, unsigned long request, void *argument)
{
    return (int)TEMP_FAILURE_RETRY(kernel->ioctl(fd, request, argument));
}

bool gpu_map_reader(struct gpu_device *device)
{
    void *map = kernel->mmap(device->reader_fd, device->map_size, PROT_READ);
    device->map = map == MAP_FAILED ? NULL : map;
    return device->map;
}

bool gpu_await_reader(const struct gpu_device *device)
{
    struct pollfd reader = {device->reader_fd, POLLIN};
    long ready = TEMP_FAILURE_RETRY(kernel->poll(&reader, 1, SAMPLE_TIMEOUT_MS));
    if (ready >= 0 && !(reader.revents & POLLIN))
        errno = ready ? ENODEV : ETIMEDOUT;
    return ready > 0 && reader.revents & POLLIN;
}

static const char *remedy_for(int code)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return "join the group that owns the device (usually render or video), or run as root. On "
               "Android, run adb shell setprop security.perf_harden 0";
    case EBUSY:
        return "another program has the counters. Stop it (gatord, Perfetto's producer, or another "
               "whystall gpu) and try again";
    case ENOENT:
        return "give --device a node such as /dev/mali0 or /dev/dri/renderD128, or leave it out";
    case ENOMEM:
        return "free some memory and try again";
    default:
        return "see dmesg for the driver's reason, or capture with Streamline or Perfetto and give "
               "the file to whystall report";
    }
}

bool gpu_fail(const struct gpu_device *device, const char *what, GError **error)
{
    int code = errno;
    g_set_error(error, WHYSTALL_ERROR, code, "cannot %s %s: %s; %s", what, device->path,
                g_strerror(code), remedy_for(code));
    return false;
}

void gpu_set_l2_features(struct gpu_device *device, uint64_t features)
{
    unsigned log2_bits = features >> 24 & 0xff;
    device->bus_bytes = log2_bits < 16 ? (1U << log2_bits) / 8 : 0;
}

/* Cores keep the place of their bit in the mask, gaps included. */
size_t gpu_dump_size(const struct gpu_device *device)
{
    size_t blocks = 2 + device->l2_slices + g_bit_storage(device->core_mask);
    return blocks * DUMP_BLOCK_COUNTERS * sizeof(uint32_t);
}

/* A counter stops at its largest value. */
static void add_block(const uint32_t *values, enum gpu_block block, struct gpu_sample *sample)
{
    for (unsigned i = HEADER_COUNTERS; i < DUMP_BLOCK_COUNTERS; i++) {
        sample->counts[block][i] += values[i];
        sample->lost |= values[i] == UINT32_MAX;
    }
}

void gpu_dump_read(const struct gpu_device *device, const uint32_t *dump, struct gpu_sample *sample)
{
    add_block(dump, GPU_FRONT, sample);
    add_block(dump += DUMP_BLOCK_COUNTERS, GPU_TILER, sample);
    for (unsigned slice = 0; slice < device->l2_slices; slice++)
        add_block(dump += DUMP_BLOCK_COUNTERS, GPU_L2, sample);
    for (uint64_t mask = device->core_mask; mask; mask >>= 1) {
        dump += DUMP_BLOCK_COUNTERS;
        if (mask & 1)
            add_block(dump, GPU_CORE, sample);
    }
}

void gpu_stamp(struct gpu_device *device, int64_t ns, struct gpu_sample *sample)
{
    sample->seconds = device->last_ns ? (double)(ns - device->last_ns) * 1e-9 : 0;
    device->last_ns = ns;
}
