#include "collect/census.h"

#include "host/maps.h"
#include "host/proc.h"

enum {
    MOST_THREADS = 4096,
    MOST_CELLS = 500000,
    RECENT_SIGHTINGS = 1024,
    MOST_QUEUE_READS = 8,
    PICK_WINDOW_NS = 8000000,
    BUSY_WINDOW_NS = 14000000,
    /* A fresh fork is about to call exec or PTRACE_TRACEME. A trace would strip a setuid program of
     * its rights, and make the debugger's request fail. */
    FRESH_FORK_NS = 10000000,
    FRESH_EXEC_NS = 2000000, /* wrappers such as env call exec again */
};

struct member {
    pid_t pid;
    char name[16];
    uint32_t thread;   /* in the profile; 0 until it is sampled */
    int64_t fresh_ns;  /* how much longer it must run before it may be stopped */
    int64_t queued_ns; /* when it was last asked; -1 for an old thread that was never asked */
    uint64_t asked_at; /* in sightings */
};

struct census {
    struct profile *profile;
    struct locator *locator;
    GHashTable *members;   /* tid to struct member */
    GHashTable *processes; /* pid to how many of its threads are members */
    GHashTable *doubted;   /* the pids whose maps are to be read again when they are next sampled */
    struct sighting recent[RECENT_SIGHTINGS];
    uint64_t sightings, asked_at;
    double sighted_ns, overlap_ns, queued_ns;
};

struct census *census_create(struct profile *profile, struct locator *locator)
{
    struct census *census = g_new0(struct census, 1);
    census->profile = profile;
    census->locator = locator;
    census->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    census->processes = g_hash_table_new(NULL, NULL);
    census->doubted = g_hash_table_new(NULL, NULL);
    return census;
}

void census_destroy(struct census *census)
{
    if (!census)
        return;
    g_hash_table_unref(census->members);
    g_hash_table_unref(census->processes);
    g_hash_table_unref(census->doubted);
    g_free(census);
}

static struct member *find(const struct census *census, pid_t tid)
{
    return g_hash_table_lookup(census->members, GINT_TO_POINTER(tid));
}

static void count_thread(struct census *census, pid_t pid, int change)
{
    void *key = GINT_TO_POINTER(pid);
    int threads = GPOINTER_TO_INT(g_hash_table_lookup(census->processes, key)) + change;
    if (threads > 0) {
        g_hash_table_insert(census->processes, key, GINT_TO_POINTER(threads));
    } else {
        g_hash_table_remove(census->processes, key);
        g_hash_table_remove(census->doubted, key);
        locator_forget(census->locator, pid);
    }
}

static struct member *enter(struct census *census, pid_t pid, pid_t tid)
{
    struct member *member = find(census, tid);
    if (member && member->pid == pid)
        return member;
    census_exit(census, tid);
    member = g_new0(struct member, 1);
    member->pid = pid;
    g_hash_table_insert(census->members, GINT_TO_POINTER(tid), member);
    count_thread(census, pid, 1);
    return member;
}

void census_exit(struct census *census, pid_t tid)
{
    struct member *member = find(census, tid);
    if (!member)
        return;
    count_thread(census, member->pid, -1);
    g_hash_table_remove(census->members, GINT_TO_POINTER(tid));
}

void census_read_maps(struct census *census, pid_t pid)
{
    g_autoptr(GArray) regions = maps_read(pid);
    if (!regions || !regions->len)
        return;
    locator_forget(census->locator, pid);
    for (unsigned i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        struct mapping mapping = {region->start, region->end, region->offset, region->path,
                                  .inode = region->inode};
        if (region->executable)
            locator_map(census->locator, pid, &mapping);
    }
}

void census_doubt_maps(struct census *census)
{
    g_autoptr(GList) pids = g_hash_table_get_keys(census->processes);
    for (GList *pid = pids; pid; pid = pid->next)
        g_hash_table_add(census->doubted, pid->data);
}

void census_meet(struct census *census, pid_t pid)
{
    if (pid <= 0 || g_hash_table_contains(census->processes, GINT_TO_POINTER(pid)))
        return;
    g_autoptr(GArray) threads = proc_list(pid);
    for (unsigned i = 0; i < threads->len; i++)
        enter(census, pid, g_array_index(threads, pid_t, i))->queued_ns = -1;
    census_read_maps(census, pid);
}

void census_fork(struct census *census, pid_t parent_pid, pid_t parent_tid, pid_t pid, pid_t tid)
{
    census_meet(census, pid == tid ? parent_pid : pid);
    struct member *member = enter(census, pid, tid), *parent = find(census, parent_tid);
    if (parent)
        memcpy(member->name, parent->name, sizeof member->name);
    if (pid == tid) {
        member->fresh_ns = FRESH_FORK_NS;
        locator_fork(census->locator, parent_pid, pid);
    }
}

void census_exec(struct census *census, pid_t pid)
{
    struct member *member = enter(census, pid, pid);
    member->fresh_ns = MIN(member->fresh_ns, FRESH_EXEC_NS);
    locator_forget(census->locator, pid);
}

void census_rename(struct census *census, pid_t pid, pid_t tid, const char *name)
{
    census_meet(census, pid);
    struct member *member = enter(census, pid, tid);
    if (g_str_equal(member->name, name))
        return;
    g_strlcpy(member->name, name, sizeof member->name);
    if (member->thread && PROFILE_THREAD(census->profile, member->thread)->tid)
        profile_thread(census->profile, -1, pid, tid, name);
    else
        member->thread = 0;
}

uint32_t census_thread(struct census *census, pid_t pid, pid_t tid)
{
    struct profile *profile = census->profile;
    census_meet(census, pid);
    if (g_hash_table_remove(census->doubted, GINT_TO_POINTER(pid)))
        census_read_maps(census, pid);
    struct member *member = find(census, tid);
    if (!member)
        return profile_thread(profile, -1, 0, 0, "[ended threads]");
    if (member->thread)
        return member->thread;
    g_autofree char *name = *member->name ? g_strdup(member->name) : proc_text(tid, "comm");
    if (profile->threads->len <= MOST_THREADS && profile->place_cells->len < MOST_CELLS)
        return member->thread = profile_thread(profile, -1, pid, tid, name);
    profile_note(profile, "threads_merged",
                 "There were too many threads to keep apart: the later ones are summed by name.");
    return member->thread = profile_thread(profile, -1, 0, 0, name);
}

/* The sighting before the newest @age ones, or NULL. */
static const struct sighting *recall(const struct census *census, unsigned age)
{
    return age < MIN(census->sightings, RECENT_SIGHTINGS)
               ? &census->recent[(census->sightings - 1 - age) % RECENT_SIGHTINGS]
               : NULL;
}

void census_see(struct census *census, struct sighting sighting)
{
    struct member *member = find(census, sighting.who.tid);
    if (member && member->fresh_ns > 0)
        member->fresh_ns -= sighting.length_ns;
    const struct sighting *last = recall(census, 0);
    if (last && last->cpu != sighting.cpu && last->who.tid != sighting.who.tid)
        census->overlap_ns += MAX(sighting.length_ns - MAX(sighting.when_ns - last->when_ns, 0), 0);
    census->sighted_ns += sighting.length_ns;
    census->recent[census->sightings++ % RECENT_SIGHTINGS] = sighting;
}

bool census_pick(const struct census *census, int64_t now_ns, struct running_thread *thread_ret)
{
    int candidates = 0;
    const struct sighting *seen;
    for (unsigned age = 0; (seen = recall(census, age)); age++) {
        if (now_ns - seen->when_ns > PICK_WINDOW_NS + seen->length_ns)
            break;
        const struct member *member = find(census, seen->who.tid);
        if (seen->in_user && member && member->fresh_ns <= 0 &&
            g_random_int_range(0, ++candidates) == 0)
            *thread_ret = seen->who;
    }
    return candidates > 0;
}

double census_busy_cpus(const struct census *census, int64_t now_ns)
{
    double busy_ns = 0;
    const struct sighting *seen;
    for (unsigned age = 0; (seen = recall(census, age)); age++) {
        if (now_ns - seen->when_ns > BUSY_WINDOW_NS)
            break;
        busy_ns += seen->length_ns;
        if (age == RECENT_SIGHTINGS - 1)
            return busy_ns / MAX(now_ns - seen->when_ns, 1);
    }
    return busy_ns / BUSY_WINDOW_NS;
}

double census_queued_seconds(struct census *census)
{
    const struct sighting *seen;
    for (unsigned age = 0, reads = 0; age < census->sightings - census->asked_at &&
                                      reads < MOST_QUEUE_READS && (seen = recall(census, age));
         age++) {
        struct member *member = find(census, seen->who.tid);
        if (!member || member->asked_at == census->sightings)
            continue;
        int64_t queued_ns = proc_queued_ns(seen->who.tid);
        if (member->queued_ns >= 0)
            census->queued_ns += (double)MAX(queued_ns - member->queued_ns, 0);
        member->queued_ns = MAX(queued_ns, member->queued_ns);
        member->asked_at = census->sightings;
        reads++;
    }
    census->asked_at = census->sightings;
    return census->queued_ns * 1e-9;
}

double census_overlap(const struct census *census)
{
    return census->sighted_ns ? census->overlap_ns / census->sighted_ns : 0;
}
