#include "replay/burst.h"

#include "base/clock.h"
#include "host/maps.h"
#include "host/proc.h"
#include "host/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

enum {
    STOP_TIMEOUT_MS = 10,
    TRACE_NS = 9000000,
    UNTRACED_NS = 2500000,
    RESUME_NS = 3000000, /* kept back from the longest pause, for letting go */
    USER_CODE_64 = 0x33,
    PROCESSOR_FIELD = 36, /* in /proc/TID/stat, from the state on */
};

void burst_deinit(struct burst *burst)
{
    g_clear_pointer(&burst->regions, g_array_unref);
}

/* The kernel's clock pages cannot be read from outside, but the sandbox has the same ones. */
static uint64_t own_copy_of(const struct region *theirs)
{
    static GArray *own;
    if (!theirs->path || !g_str_has_prefix(theirs->path, "[vvar") ||
        !(own || (own = maps_read(getpid()))))
        return 0;
    for (unsigned i = 0; i < own->len; i++) {
        const struct region *region = &g_array_index(own, struct region, i);
        if (g_strcmp0(region->path, theirs->path) == 0 &&
            region->end - region->start == theirs->end - theirs->start)
            return region->start;
    }
    return 0;
}

/* Reading a device's memory can change the device. */
static bool is_device(const struct region *region)
{
    const char *path = region->path ? region->path : "";
    if (g_str_has_prefix(path, "/dev/"))
        return !g_str_has_prefix(path, "/dev/shm/") && !g_str_has_prefix(path, "/dev/zero") &&
               !g_str_has_prefix(path, "/dev/hugepages/");
    return g_str_has_prefix(path, "/sys/") || g_str_has_prefix(path, "/proc/") ||
           g_str_has_prefix(path, "anon_inode:");
}

static void describe_memory(const struct burst *burst, struct burst_request *request)
{
    request->span_count = MIN(burst->regions->len, MAX_SPANS);
    for (unsigned i = 0; i < request->span_count; i++) {
        const struct region *region = &g_array_index(burst->regions, struct region, i);
        bool is_fixed = region->inode && !region->writable && !region->shared;
        request->spans[i] = (struct span){
            .start = region->start,
            .end = region->end,
            .identity = is_fixed ? (region->inode << 22 | burst->pid) * 0x9e3779b97f4a7c15U +
                                       region->start - region->offset
                                 : 0,
            .own_copy = own_copy_of(region),
            .forbidden = !(region->readable || region->executable) || is_device(region),
        };
    }
}

/* The thread's processor is the one that will be idle, and the one whose width matters. */
static void move_sandbox(const struct sandbox *sandbox, int tid)
{
    g_autofree char *text = proc_text(tid, "stat");
    g_auto(GStrv) fields =
        text && strrchr(text, ')') ? g_strsplit(strrchr(text, ')') + 2, " ", -1) : NULL;
    if (!fields || g_strv_length(fields) <= PROCESSOR_FIELD)
        return;
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(g_ascii_strtoull(fields[PROCESSOR_FIELD], NULL, 10), &set);
    sched_setaffinity(sandbox->pid, sizeof set, &set);
}

static enum burst_outcome begin(const struct burst *burst, struct sandbox *sandbox,
                                const struct stop *stop, int memory_fd, GError **error)
{
    struct burst_request *request = &sandbox->channel->request;
    if (stop->registers.cs != USER_CODE_64) {
        error_set(error, 0,
                  "it is a 32-bit program, and replay runs only 64-bit code; build it with -m64");
        return BURST_REFUSED;
    }
    if (!stop_vector_state(stop, request->vector_state, sizeof request->vector_state))
        return BURST_MISSED;
    request->registers = stop->registers;
    request->traced_instructions = burst->instructions;
    request->deadline_ns = stop->since_ns + TRACE_NS;
    request->untraced_deadline_ns = stop->since_ns + UNTRACED_NS;
    return sandbox_begin(sandbox, memory_fd, error) ? BURST_TAKEN : BURST_BROKEN;
}

static enum burst_outcome pause_and_run(struct burst *burst, struct sandbox *sandbox, int memory_fd,
                                        GError **error)
{
    struct stop stop;
    enum stop_outcome stopped = stop_thread(burst->pid, burst->tid, STOP_TIMEOUT_MS, &stop, error);
    if (stopped != STOP_MADE)
        return stopped == STOP_DENIED ? BURST_REFUSED : BURST_MISSED;
    enum burst_outcome outcome = begin(burst, sandbox, &stop, memory_fd, error);
    if (outcome == BURST_TAKEN)
        sandbox_wait(sandbox, stop.since_ns + MAX_PAUSE_NS - RESUME_NS);
    burst->from_ns = stop.since_ns;
    burst->until_ns = stop_resume(&stop);
    return outcome == BURST_TAKEN && !sandbox_finish(sandbox, error) ? BURST_BROKEN : outcome;
}

enum burst_outcome burst_take(struct burst *burst, struct sandbox *sandbox,
                              struct progress *progress, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/mem", burst->pid, burst->tid);
    AUTO_CLOSE int memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (memory_fd < 0 && (errno == EACCES || errno == EPERM)) {
        error_set(error, 0,
                  "its memory may not be read, as with a setuid program or where ptrace is denied; "
                  "run whystall as root, or see whystall doctor");
        return BURST_REFUSED;
    }
    if (memory_fd < 0 || !(burst->regions = maps_read(burst->tid)))
        return BURST_MISSED;
    describe_memory(burst, &sandbox->channel->request);
    move_sandbox(sandbox, burst->tid);

    progress_watch(progress, burst->tid, memory_fd, &sandbox->channel->request);
    enum burst_outcome outcome = pause_and_run(burst, sandbox, memory_fd, error);
    progress_end_watch(progress);
    return outcome;
}
