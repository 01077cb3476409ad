#include "cli/common.h"

#include <errno.h>

int cli_fail(const GError *error, int status)
{
    terminal_progress_end();
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *line = terminal_clean(lines[i]);
        fprintf(stderr, "%s%s\n", i ? "  " : "whystall: ", line);
    }
    return status;
}

static FILE *report_stream(const struct options *options, FILE *otherwise)
{
    if (!options->report_file)
        return otherwise;
    return g_str_equal(options->report_file, "-") ? stdout : NULL;
}

struct terminal cli_terminal(const struct options *options, FILE *otherwise)
{
    return terminal_of(report_stream(options, otherwise));
}

bool cli_write(const GString *text, const struct options *options, FILE *otherwise, GError **error)
{
    terminal_progress_end();
    FILE *stream = report_stream(options, otherwise);
    g_autoptr(FILE) file = NULL;
    if (!stream)
        stream = file = fopen(options->report_file, "we");
    if (stream && fwrite(text->str, 1, text->len, stream) == text->len && fflush(stream) == 0)
        return true;
    if (options->report_file)
        return fail_errno(error, errno, "cannot write the report to %s", options->report_file);
    return fail_errno(error, errno, "cannot write the report");
}
