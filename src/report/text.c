/* The text report: what ran and how it was measured, the answer, the evidence, what to try. */
#include "report/text.h"

#include "profile/runs.h"
#include "report/figure.h"

#include <math.h>

enum { USUAL_FINDINGS = 3 };

void text_paragraph(GString *out, const struct terminal *terminal, enum style style,
                    const char *prefix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!*text)
        return;
    g_string_append(out, style ? terminal_style(terminal, style) : "");
    terminal_wrap(out, terminal, prefix, text);
    g_string_insert(out, (gssize)out->len - 1, style ? terminal_style(terminal, STYLE_PLAIN) : "");
}

/* Appends " · " and @part, or a new line and @part if that would not fit. */
static void add_part(GString *out, const struct terminal *terminal, int *column, const char *gap,
                     const char *part)
{
    int needed = terminal_columns(part), joined = *column + terminal_columns(gap) + needed;
    if (*column)
        g_string_append(out, joined > terminal->width ? "\n" : gap);
    *column = *column && joined <= terminal->width ? joined : needed;
    terminal_append(out, part);
}

static void write_times(const struct report *report, GString *out)
{
    const struct profile *profile = report->profile;
    const struct terminal *terminal = &report->view.terminal;
    g_autofree char *command = report_command(profile);
    int column = MIN(terminal_columns(command), terminal->width);
    g_string_append(out, terminal_style(terminal, STYLE_BOLD));
    terminal_left(out, command, column);
    g_string_append(out, terminal_style(terminal, STYLE_PLAIN));

    const struct {
        double seconds;
        const char *name;
    } times[] = {
        {profile->wall_seconds, "elapsed"},
        {profile->user_seconds, "user"},
        {profile->kernel_seconds, "kernel"},
        {profile->waiting_seconds, "waiting"},
        {profile->paused_seconds, "paused by whystall"},
    };
    double whole = fmax(profile->wall_seconds, profile->user_seconds);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    int length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        if (!figure_shows(times[i].seconds, whole))
            continue;
        g_ptr_array_add(parts,
                        g_strdup_printf("%s s %s", figure_seconds(times[i].seconds, whole).text,
                                        times[i].name));
        length += 3 + (int)strlen(parts->pdata[parts->len - 1]);
    }
    if (column && column + length > terminal->width)
        column = terminal->width;
    for (unsigned i = 0; i < parts->len; i++)
        add_part(out, terminal, &column, i ? " · " : "   ", parts->pdata[i]);
    if (column)
        terminal_end_line(out);
}

/* Which numbers are measured, modelled or reported. */
static char *describe_method(const struct report *report)
{
    const struct profile *profile = report->profile;
    const char *engine = profile->engine ? profile->engine : "timer";
    double bursts = profile_number(profile, "bursts");
    if (g_str_equal(engine, "replay") && bursts >= 1 && !profile->runs->len)
        return g_strdup_printf("times are measured, causes are modelled from %s replayed burst%s",
                               quantity_number(bursts).text, bursts == 1 ? "" : "s");
    if (g_str_equal(engine, "replay"))
        return g_strdup("times are measured, causes are modelled from replayed bursts");
    if (g_str_equal(engine, "timer"))
        return g_strdup("times are measured, causes are not known");
    if (!profile_is_import(profile))
        return g_strdup("measured with counters");
    bool measured = false, reported = false;
    const struct model *model = report->analysis->model;
    for (unsigned i = 0; i < model->metrics->len; i++) {
        const struct result *result = row_result(&report->analysis->total, MODEL_METRIC(model, i));
        measured |= !isnan(result->value) && result->formula;
        reported |= !isnan(result->value) && !result->formula;
    }
    return g_strdup_printf("read from %s%s", engine,
                           measured && reported
                               ? "; metrics computed from its counts, or as reported"
                           : measured               ? "; metrics computed from its counts"
                           : profile->reported->len ? "; metrics as it reported them"
                                                    : "");
}

static void write_source(const struct report *report, GString *out)
{
    const struct profile *profile = report->profile;
    const char *machine = profile_fact(profile, "cpu");
    if (!machine && g_strcmp0(profile->engine, "replay") != 0)
        machine = model_setting(report->analysis->model, "title");
    g_autoptr(GString) line = g_string_new(machine ? machine : profile->core);
    if (machine && profile->core)
        g_string_append_printf(line, " (%s)", profile->core);
    g_autofree char *method = describe_method(report);
    if (!line->len)
        method[0] = g_ascii_toupper(method[0]);
    g_string_append_printf(line, "%s%s", line->len ? ": " : "", method);
    if (profile->runs->len > 1)
        g_string_append_printf(line, report->balance ? "; sum of %s ranks" : "; mean of %s runs",
                               quantity_number(profile->runs->len).text);
    text_paragraph(out, &report->view.terminal, STYLE_DIM, "", "%s", line->str);
}

static void write_answer(const struct report *report, GString *out)
{
    const struct analysis *analysis = report->analysis;
    const struct terminal *terminal = &report->view.terminal;
    if (analysis->headline && *analysis->headline) {
        g_string_append_c(out, '\n');
        text_paragraph(out, terminal, STYLE_BOLD, "", "%s", analysis->headline);
    }
    for (unsigned i = 0, shown = 0; i < analysis->findings->len; i++) {
        const struct finding *finding = analysis->findings->pdata[i];
        if (!finding->warning)
            continue;
        g_string_append(out, shown++ ? "" : "\n");
        text_paragraph(out, terminal, STYLE_YELLOW, " ! ", "%s", finding->text);
    }
}

static void write_advice(const struct report *report, GString *out)
{
    const struct terminal *terminal = &report->view.terminal;
    const GPtrArray *findings = report->analysis->findings;
    unsigned number = 0;
    for (unsigned i = 0; i < findings->len && (report->view.all || number < USUAL_FINDINGS); i++) {
        const struct finding *finding = findings->pdata[i];
        if (finding->warning)
            continue;
        if (!number++) {
            g_string_append_c(out, '\n');
            text_paragraph(out, terminal, STYLE_BOLD, "", "What to try");
        }
        g_autofree char *prefix = g_strdup_printf("%2u. ", number);
        text_paragraph(out, terminal, STYLE_PLAIN, prefix, "%s", finding->text);
        text_paragraph(out, terminal, STYLE_DIM, "    ", "More: whystall explain %s", finding->id);
    }
}

static void write_notes(const struct report *report, GString *out)
{
    const GArray *notes = report->profile->notes;
    for (unsigned i = 0, shown = 0; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        if (report_repeats_note(report->analysis, note))
            continue;
        g_string_append(out, shown++ ? "" : "\n");
        text_paragraph(out, &report->view.terminal, STYLE_DIM, "Note: ", "%s", note->text);
    }
}

void report_text(const struct report *report, GString *out)
{
    const struct row *total = &report->analysis->total;
    write_times(report, out);
    write_source(report, out);
    write_answer(report, out);
    text_tree(report, total, "", out);
    text_beside_tree(report, total, out);
    text_rows(report, out);
    text_balance(report, out);
    text_events(report, out);
    text_episodes(report, out);
    write_advice(report, out);
    write_notes(report, out);
}
