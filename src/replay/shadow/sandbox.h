/* The process in which the shadow runs. It holds no descriptor but its socket and, for the length
 * of a burst, read-only ones for the target's memory. Seccomp lets it open no other. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "replay/shadow/channel.h"

struct sandbox {
    struct channel *channel;
    pid_t pid;
    int socket;
};

/** Forks, so the caller must have no other threads. */
struct sandbox *sandbox_create(GError **error);
void sandbox_destroy(struct sandbox *sandbox);
DEFINE_AUTOPTR(sandbox);

/** Starts the channel's request on the memory that @files read. */
bool sandbox_begin(struct sandbox *sandbox, struct target_files files, GError **error);

/** Whether the sandbox answered, or died, before the clock_now_ns() time @deadline_ns. */
bool sandbox_wait(struct sandbox *sandbox, int64_t deadline_ns);

/** Waits for the channel's result. After a failure the sandbox is of no more use. */
bool sandbox_finish(struct sandbox *sandbox, GError **error);

/** Confines the calling process as the sandbox is. Returns an errno, or 0. */
int sandbox_confine(int socket);
