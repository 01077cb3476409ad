#include "host/priority.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SLICE_NS = 300000, URGENT_NICE = -15 };

/* The kernel's struct sched_attr, whose header clashes with libc's. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

void priority_hurry(void)
{
    struct scheduling own = {0};
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) < 0 || own.policy != 0)
        return;
    own.runtime_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &own, 0);
    if (own.nice > 0 || own.nice <= URGENT_NICE)
        return;
    own.nice = URGENT_NICE;
    syscall(SYS_sched_setattr, 0, &own, 0);
}
