#include "cli/commands.h"
#include "cli/common.h"
#include "collect/session.h"
#include "host/proc.h"
#include "memory/placement.h"
#include "profile/merge.h"
#include "profile/naming.h"
#include "profile/store.h"
#include "replay/replay.h"

#include <math.h>

enum { NO_PID = INT_MIN };

struct job {
    struct options options;
    struct target_options target;
    char *engine, *cgroup, *cpus, *stacks;
    char **events;
    gint64 period;
    int repeats;
    gboolean all_cpus, precise, frame_pointers;
    enum call_graph call_graph;
    struct target *last; /* the target of the latest repeat */
};

static void job_deinit(struct job *job)
{
    target_destroy(job->last);
    options_deinit(&job->options);
    g_free(job->engine);
    g_free(job->cgroup);
    g_free(job->cpus);
    g_free(job->stacks);
    g_strfreev(job->events);
}

static bool parse(int argc, char **argv, struct job *job, GError **error)
{
    const GOptionEntry entries[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &job->target.pid, "Profile a running process", "PID"},
        {"all-cpus", 'a', 0, G_OPTION_ARG_NONE, &job->all_cpus, "Profile the whole machine"},
        {"cpus", 'C', 0, G_OPTION_ARG_FILENAME, &job->cpus, "Profile these CPUs, such as 0-3,8",
         "LIST"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &job->cgroup, "Profile a cgroup", "PATH"},
        {"duration", 0, 0, G_OPTION_ARG_DOUBLE, &job->target.duration,
         "Stop measuring after this long", "SECONDS"},
        {"engine", 0, 0, G_OPTION_ARG_FILENAME, &job->engine,
         "Causes from: auto, counters, replay, or timer for none", "NAME"},
        {"precise", 0, 0, G_OPTION_ARG_NONE, &job->precise,
         "Spend more time on replay, for smaller errors"},
        {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &job->events, "Also sample these events",
         "EVENT,..."},
        {"count", 'c', 0, G_OPTION_ARG_INT64, &job->period,
         "Take one sample of them per PERIOD events", "PERIOD"},
        {"call-graph", 0, 0, G_OPTION_ARG_FILENAME, &job->stacks,
         "Call stacks by fp (the default), dwarf or none", "METHOD"},
        {"frame-pointers", 'g', 0, G_OPTION_ARG_NONE, &job->frame_pointers,
         "The same as --call-graph fp"},
        {"repeat", 'r', 0, G_OPTION_ARG_INT, &job->repeats,
         "Run the command N times, and keep the mean and the noise", "N"},
        {NULL},
    };
    const struct usage usage = {
        "[--] [COMMAND...]",
        "Profiles a command, says why it stalls, and saves the profile.",
        "  whystall run -- xz -6 -k big.tar\n"
        "  whystall run -p 4321 --duration 10\n"
        "  whystall run -r 5 -o before.stall -- ./server-bench\n",
        OPTIONS_FORMAT | OPTIONS_VIEW | OPTIONS_MODEL | OPTIONS_OUTPUT | OPTIONS_STOP_AT_COMMAND,
        entries,
    };
    if (!options_parse(&usage, &argc, &argv, &job->options, error))
        return false;
    job->target.command = argc > 1 ? argv + 1 : NULL;
    job->target.all_cpus = job->all_cpus;
    job->target.cpus = job->cpus;
    job->target.cgroup = job->cgroup;
    return true;
}

static bool engine_is(const struct job *job, const char *name)
{
    return g_str_equal(job->engine ? job->engine : "auto", name);
}

static bool is_system_wide(const struct job *job)
{
    return job->all_cpus || job->cpus || job->cgroup;
}

static bool choose_call_graph(struct job *job, GError **error)
{
    static const char *const names[] = {[CALL_GRAPH_NONE] = "none",
                                        [CALL_GRAPH_FRAME_POINTER] = "fp",
                                        [CALL_GRAPH_DWARF] = "dwarf"};
    for (job->call_graph = 0; job->call_graph < G_N_ELEMENTS(names); job->call_graph++)
        if (g_str_equal(job->stacks ? job->stacks : "fp", names[job->call_graph]))
            return true;
    return fail(error, "--call-graph takes fp, dwarf or none, not \"%s\"", job->stacks);
}

static bool check_report_file(const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!path || (access(path, W_OK) == 0 && !g_file_test(path, G_FILE_TEST_IS_DIR)) ||
        store_check(path, &cause))
        return true;
    return fail(error, "cannot write the report to %s: %s; choose another --report-file", path,
                g_strerror(cause->code));
}

static bool check(struct job *job, GError **error)
{
    if (!engine_is(job, "auto") && !engine_is(job, "counters") && !engine_is(job, "replay") &&
        !engine_is(job, "timer"))
        return fail(error, "--engine takes auto, counters, replay or timer, not \"%s\"",
                    job->engine);
    if (job->target.pid == NO_PID)
        job->target.pid = 0;
    else if (job->target.pid < 1)
        return fail(error, "-p takes a process id, not %d", job->target.pid);
    if (job->target.pid && is_system_wide(job))
        return fail(error, "-p names one process, so it cannot go with -a, -C or --cgroup");
    if (!(job->target.duration > 0))
        return fail(error, "--duration takes a number of seconds above 0");
    if (job->repeats < 1 || (job->repeats > 1 && !job->target.command))
        return fail(error, "-r takes a number from 1 up, and needs a command to repeat");
    if (job->period < 0 || (job->period && !job->events))
        return fail(error, "-c takes a period above 0, for the events that -e names");
    return choose_call_graph(job, error) && check_report_file(job->options.report_file, error);
}

static void name_command(struct profile *profile, const struct job *job)
{
    g_autofree char *name = NULL;
    if (job->target.pid) {
        g_autofree char *program = proc_text(job->target.pid, "comm");
        name = g_strdup_printf("%s (process %d)", program ? program : "", job->target.pid);
    } else if (job->cgroup) {
        name = g_strdup_printf("cgroup %s", job->cgroup);
    } else if (is_system_wide(job)) {
        name = job->cpus ? g_strdup_printf("CPUs %s", job->cpus) : g_strdup("all CPUs");
    }
    if (name)
        g_ptr_array_add(profile->command, (char *)profile_text(profile, name));
    for (char *const *word = job->target.command; !name && *word; word++)
        g_ptr_array_add(profile->command, (char *)profile_text(profile, *word));
    if (is_system_wide(job))
        profile_set_number(profile, "system_wide", 1);
}

static void note_ending(struct profile *profile, const struct target *target)
{
    const struct process *process = target->lifetime;
    if (!process || !process->started || !process->ended)
        return;
    profile_set_number(profile, "exit_status", process->status);
    if (process->signal)
        profile_note(profile, "killed",
                     "The command was ended by signal %d (%s); this is its profile until then.",
                     process->signal, strsignal(process->signal));
}

/* Replay pauses threads, so it runs unasked only on processes that the user named. */
static bool wants_replay(const struct job *job)
{
    return engine_is(job, "replay") || (engine_is(job, "auto") && !is_system_wide(job));
}

static struct profile *measure_once(struct job *job, GError **error)
{
    g_clear_pointer(&job->last, target_destroy);
    g_autoptr(GError) no_replay = NULL;
    struct replay_options settings = {job->options.cpu, job->precise};
    g_autoptr(replay) replay = wants_replay(job) ? replay_create(&settings, &no_replay) : NULL;
    if (no_replay && (engine_is(job, "replay") || job->options.cpu)) {
        g_propagate_error(error, g_steal_pointer(&no_replay));
        return NULL;
    }
    job->last = target_create(&job->target, error);
    g_autoptr(session) session =
        job->last ? session_create(job->last, job->call_graph, error) : NULL;
    if (!session)
        return NULL;
    struct profile *profile = session_profile(session);
    name_command(profile, job);
    if (replay)
        replay_start(replay, session);
    bool has_run = session_run(session, error);
    if (replay)
        replay_stop(replay);
    if (!has_run)
        return NULL;
    session_finish(session);
    if (replay)
        replay_finish(replay);
    else if (no_replay)
        profile_note(profile, "replay_refused", "No causes: %s.", no_replay->message);
    note_ending(profile, job->last);
    locator_finish(session_locator(session));
    return session_take_profile(session);
}

/* Repeats end early when the command fails or the user interrupts. */
static struct profile *measure(struct job *job, GError **error)
{
    if (job->repeats == 1)
        return measure_once(job, error);
    g_autoptr(merge) merge = merge_create(MERGE_REPEATS);
    for (int i = 0; i < job->repeats; i++) {
        g_autoptr(profile) profile = measure_once(job, error);
        if (!profile)
            return NULL;
        bool cut_short = target_status(job->last) != 0 || job->last->interrupt;
        if (cut_short && i > 0)
            break;
        if (!merge_add(merge, profile, error))
            return NULL;
        if (cut_short)
            break;
    }
    return merge_finish(merge);
}

static bool report(const struct job *job, const struct profile *profile, const char *path,
                   GError **error)
{
    if (naming_rank() < 0 || job->options.report_file || job->options.format)
        return cli_report(profile, &job->options, stderr, error);
    g_autofree char *name = terminal_clean(path);
    fprintf(stderr, "whystall: saved %s; give whystall report the files of all ranks\n", name);
    return true;
}

static int failure_status(const struct job *job)
{
    const struct process *process = job->last ? job->last->lifetime : NULL;
    return process && process->exec_failed ? process->status : EXIT_WHYSTALL_FAILED;
}

int command_run(int argc, char **argv)
{
    __attribute__((cleanup(job_deinit))) struct job job = {
        .repeats = 1, .target = {.pid = NO_PID, .duration = INFINITY}};
    g_autoptr(GError) error = NULL, save_error = NULL;
    if (!parse(argc, argv, &job, &error) || !check(&job, &error))
        return cli_fail(error, EXIT_WHYSTALL_FAILED);
    g_autofree char *path =
        naming_expand(job.options.output ? job.options.output : DEFAULT_PROFILE, &error);
    g_autoptr(profile) profile = path && store_check(path, &error) ? measure(&job, &error) : NULL;
    if (!profile)
        return cli_fail(error, failure_status(&job));
    naming_stamp(profile);
    placement_stamp(profile);
    /* The report is still worth having when the disk is full. */
    store_save(profile, path, &save_error);
    if (!report(&job, profile, path, &error))
        cli_fail(error, 0);
    if (save_error)
        cli_fail(save_error, 0);
    int status = target_status(job.last);
    return error || save_error ? EXIT_WHYSTALL_FAILED : status;
}
