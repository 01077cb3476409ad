/* The whole way from a file of any format to its report: recognition, the model, and the views. */
#include "fuzz/fuzz.h"
#include "import/import.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Trying every model is slow, so most inputs name one. */
    struct import_options options = {.cpu = size % 8 ? "generic-topdown" : NULL};
    struct input input = {"fuzz", (const char *)data, size, .options = &options};
    g_autoptr(profile) profile = import_input(&input, NULL);
    if (!profile)
        return 0;
    struct view view = {.grouped = true, .by = size % BY_PLACE, .terminal = {80, true}};
    g_autoptr(report) report = report_create(profile, NULL, &view, NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    if (report) {
        report_text(report, out);
        report_json(report, out);
    }
    return 0;
}
