/* The whole way from a file of any format to its report: recognition, the model, and the views. */
#include "fuzz/fuzz.h"
#include "import/import.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {"fuzz", (const char *)data, size, .options = &(struct import_options){0}};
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
