/* Reads a model file, and uses whatever loads. */
#include "fuzz/exercise_model.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!size || !g_utf8_validate_len((const char *)data, size, NULL) ||
        !g_key_file_load_from_data(file, (const char *)data, size, 0, NULL))
        return 0;
    g_autoptr(model) model = model_create("input", file, NULL);
    if (model)
        exercise_model(model);
    return 0;
}
