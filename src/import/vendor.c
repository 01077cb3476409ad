#include "import/vendor.h"

struct model *vendor_model_load(const char *folder, const char *name, GError **error)
{
    if (folder) {
        error_set(error, 0, "%s holds no files that describe %s", folder, name);
        return NULL;
    }
    g_autofree char *matched = model_name_for(name);
    return model_load(matched ? matched : name, error);
}
