#include "host/proc.h"

#include "host/kernel.h"

char *proc_text(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    return kernel->read_text(path);
}

static const char *after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

static uint64_t mask(const char *text, const char *label)
{
    return g_ascii_strtoull(after(text, label), NULL, 16);
}

bool task_status_read(pid_t tid, struct task_status *status_ret)
{
    g_autofree char *text = proc_text(tid, "status");
    if (!text)
        return false;
    *status_ret = (struct task_status){
        .state = *after(text, "\nState:\t"),
        .pid = atoi(after(text, "\nTgid:")),
        .tracer = atoi(after(text, "\nTracerPid:")),
        .threads = atoi(after(text, "\nThreads:")),
        .virtual_bytes = g_ascii_strtoull(after(text, "\nVmSize:"), NULL, 10) * 1024,
        .thread_pending = mask(text, "\nSigPnd:"),
        .process_pending = mask(text, "\nShdPnd:"),
        .blocked = mask(text, "\nSigBlk:"),
        .ignored = mask(text, "\nSigIgn:"),
        .caught = mask(text, "\nSigCgt:"),
    };
    status_ret->ignored |= ~status_ret->caught & (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) |
                                                  SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH));
    const char *name = after(text, "Name:\t");
    memcpy(status_ret->name, name, MIN(strcspn(name, "\n"), sizeof status_ret->name - 1));
    return true;
}

GArray *proc_list(pid_t pid)
{
    g_autofree char *path = pid ? g_strdup_printf("/proc/%d/task", pid) : g_strdup("/proc");
    g_auto(GStrv) names = kernel->list(path);
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    for (char **name = names; name && *name; name++) {
        pid_t id = atoi(*name);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}
