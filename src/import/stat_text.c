/* perf stat's text: its heading, rows, tables of results and closing times, among other output. */
#include "import/columns.h"
#include "import/importers.h"
#include "import/stat_line.h"
#include "import/stat_names.h"
#include "import/words.h"

#define HEADING "Performance counter stats for"

struct reader {
    struct stat_run *run;
    bool headed;   /* a heading is to come or has come, so rows are looked for only below it */
    bool inside;   /* between the heading and the elapsed time */
    bool closed;   /* past the elapsed time */
    size_t margin; /* of comment marks before each line */
    GArray *columns;
    bool percent_columns;
    unsigned skipped_line;
};

static bool has_heading(const char *line)
{
    return strstr(line, HEADING) || strstr(line, "PERFORMANCE COUNTER STATS FOR") ||
           strstr(line, "performance counter stats for");
}

/* Whether the heading comes before any row with a time stamp. */
static bool is_headed(const struct input *input)
{
    AUTO_LINES struct lines lines = {input};
    struct stat_row row;
    for (char *line; (line = lines_next(&lines));) {
        text_plain_blanks(line);
        if (has_heading(line))
            return true;
        if (stat_line_split(line, &row) != LINE_OTHER && !isnan(row.time) && row.count)
            return false;
    }
    return false;
}

/* Returns what follows the heading on its line. */
static char *read_heading(struct reader *reader, char *line)
{
    struct profile *profile = reader->run->profile;
    char *heading = strcasestr(line, HEADING), *subject = heading + strlen(HEADING);
    size_t marks = strspn(line, " \t#/*+|;");
    while (marks && g_ascii_isspace(line[marks - 1]))
        marks--;
    reader->margin = marks;
    /* After intervals comes their summary, which is the same run. */
    if (!reader->run->breakdown.interval || reader->closed)
        stat_run_begin(reader->run);
    if (reader->run->ended)
        return NULL;
    reader->inside = true;

    char *open = strchr(subject, '\''), *close = open ? strrchr(open + 1, '\'') : NULL;
    if (!close)
        return NULL;
    *close = '\0';
    if (g_str_equal(open + 1, "system wide") || g_str_has_prefix(open + 1, "CPU(s) "))
        profile_set_number(profile, "system_wide", 1);
    else if (open == word_skip_blanks(subject) && !profile->command->len)
        for (char *word = word_skip_blanks(open + 1); *word;)
            g_ptr_array_add(profile->command, (char *)profile_text(profile, word_take(&word)));
    char *runs = word_skip_blanks(close + 1), *colon = strchr(runs, ':');
    if (*runs == '(' && g_ascii_isdigit(runs[1]))
        profile_set_number(profile, "runs", g_ascii_strtod(runs + 1, NULL));
    return colon && *word_skip_blanks(colon + 1) ? colon + 1 : NULL;
}

/* Reads "1.5 [+- 0.1] seconds time elapsed", "1.2 seconds user" or "0.3 seconds sys". */
static bool read_seconds(struct reader *reader, const char *line)
{
    struct profile *profile = reader->run->profile;
    struct number seconds;
    const char *text = number_scan(word_skip_blanks(line), false, &seconds);
    if (!text)
        return false;
    text = word_skip_blanks(text);
    if (word_among(text, "+-|\u00B1"))
        text = word_next(word_next(text));
    if (!word_among(text, "seconds"))
        return false;
    text = word_next(text);
    bool elapsed =
        word_among(word_among(text, "time") ? word_next(text) : text, "elapsed|elapsed.");
    double *field = elapsed                    ? &profile->wall_seconds
                    : word_among(text, "user") ? &profile->user_seconds
                    : word_among(text, "sys")  ? &profile->kernel_seconds
                                               : NULL;
    if (field && isnan(*field) && (reader->inside || reader->run->rows))
        *field = seconds.value;
    if (elapsed && (reader->inside || reader->run->rows)) {
        reader->closed = true;
        reader->inside = false;
    }
    return field != NULL;
}

/* A title is words one blank apart, or a unit and a name two blanks apart. */
static bool ends_title(const char *word)
{
    const char *end = word + word_length(word), *next = word_skip_blanks(end);
    return !*next || memchr(word, '_', end - word) || word_among(next, "%|percent") ||
           (*word != '%' && (next - end > 2 || *end == '\t'));
}

static void read_titles(struct reader *reader, const char *line)
{
    g_array_set_size(reader->columns, 0);
    reader->percent_columns = stat_titles_are_percent(line);
    const char *word = word_skip_blanks(line);
    while (stat_is_key_title(word, word_length(word)) && !g_str_has_prefix(word, "CPUs "))
        word = word_next(word);
    for (const char *start = word; *word; word = word_next(word)) {
        if (ends_title(word)) {
            columns_add(reader->columns, &reader->run->lines, start, word + word_length(word));
            start = word_next(word);
        }
    }
}

static bool read_results(struct reader *reader, const struct stat_row *keys, GError **error)
{
    g_autofree char **cells =
        columns_match(reader->columns, &reader->run->lines, (char *)keys->count, error);
    for (unsigned i = 0; cells && i < reader->columns->len; i++) {
        if (!cells[i])
            continue;
        struct stat_row row = *keys;
        row.percent = reader->percent_columns || strchr(cells[i], '%');
        *strchrnul(cells[i], '%') = '\0';
        row.value = cells[i];
        row.description = g_array_index(reader->columns, struct column, i).title;
        if (!stat_run_add(reader->run, &row, error))
            return false;
    }
    return cells != NULL;
}

static bool read_numbers(struct reader *reader, const struct stat_row *row, GError **error)
{
    struct stat_run *run = reader->run;
    if (reader->columns->len && run->profile->events->len == 1 && !reader->closed)
        return read_results(reader, row, error);
    if (run->lines.unended && run->rows && !reader->closed)
        return fail_at(&run->lines, error,
                       "the file is cut off: expected an event after the count");
    if (reader->inside && !reader->skipped_line)
        reader->skipped_line = run->lines.number;
    return true;
}

static bool read_row(struct reader *reader, char *line, GError **error)
{
    struct stat_run *run = reader->run;
    if (read_seconds(reader, line))
        return true;
    bool awaited = reader->inside || (!reader->headed && !reader->closed);
    if (awaited && !run->rows && !g_ascii_isdigit(*word_skip_blanks(line)) &&
        stat_has_result_titles(line) && !strpbrk(line, ".,")) {
        read_titles(reader, line);
        return true;
    }

    bool aligned = strstr(line, "   ") || strchr(line, '\t');
    struct stat_row row;
    enum stat_line kind = stat_line_split(line, &row);
    if (reader->closed && kind == LINE_CERTAIN && aligned)
        stat_run_begin(run);
    if (!awaited || kind == LINE_OTHER)
        return true;
    if (kind == LINE_NUMBERS)
        return read_numbers(reader, &row, error);
    if (kind == LINE_DAMAGED)
        return fail_at(&run->lines, error, "expected a count before the event, not \"%.*s\"",
                       (int)MIN(word_length(row.count), 40), row.count);
    if (kind == LINE_DOUBTFUL && !(reader->inside && aligned))
        return true;
    /* A program's own lines, among rows with time stamps, have none. */
    if (!run->rows && !reader->inside && !aligned && kind == LINE_LIKELY)
        return true;
    return stat_run_add(run, &row, error);
}

static bool read_line(struct reader *reader, char *line, GError **error)
{
    text_plain_blanks(line);
    if (!has_heading(line)) {
        memset(line, ' ', MIN(reader->margin, strspn(line, " \t#/*+|;")));
        return read_row(reader, line, error);
    }
    for (char *row = read_heading(reader, line), *rest; row; row = rest) {
        rest = stat_line_break(row);
        if (!read_row(reader, row, error))
            return false;
    }
    return true;
}

static bool read_text(const struct input *input, struct profile *profile, GError **error)
{
    AUTO_STAT_RUN struct stat_run run;
    stat_run_init(&run, input, profile);
    g_autoptr(GArray) columns = columns_create();
    struct reader reader = {&run, .headed = is_headed(input), .columns = columns};
    for (char *line; (line = stat_run_line(&run));)
        if (!read_line(&reader, line, error))
            return false;
    if (reader.skipped_line)
        profile_note(profile, "skipped_line",
                     "Line %u holds a number but no event, and was skipped.", reader.skipped_line);
    if (reader.inside && !run.ended && run.rows)
        profile_note(profile, "cut_off",
                     "The text ends at line %u, before perf's elapsed time: rows may be missing.",
                     run.lines.number);
    return stat_run_finish(&run, error);
}

static enum claim claim_text(char *line)
{
    text_plain_blanks(line);
    if (has_heading(line))
        return CLAIM_SURE;
    bool elapsed = strstr(line, "seconds time elapsed");
    bool titles = stat_has_result_titles(line) && !strpbrk(line, ".,;:") && strstr(line, "  ");
    bool aligned = strstr(line, "   ") || strchr(line, '\t');
    struct stat_row row;
    enum stat_line kind = stat_line_split(line, &row);
    if (kind == LINE_CERTAIN && (aligned || row.value))
        return CLAIM_SURE;
    bool result = kind == LINE_CONTINUES && row.value && stat_has_result_titles(row.description);
    /* wc and du print a number and a name too, but close together. */
    bool spaced = kind == LINE_LIKELY && row.event > row.count + strlen(row.count) + 2;
    return kind == LINE_CERTAIN || spaced || titles || result || elapsed ? CLAIM_MAYBE : CLAIM_NONE;
}

const struct importer stat_text_importer = {"perf stat", .claim = claim_text, .read = read_text};
