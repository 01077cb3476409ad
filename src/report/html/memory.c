/* A memory survey's page. */
#include "report/html/html.h"

void memory_html(GString *out, const struct survey *survey)
{
    g_autoptr(json_object) root = memory_document(survey);
    g_autoptr(GString) plain = g_string_new(NULL);
    memory_text(plain, survey, &html_terminal);
    html_page(out, "memory", "Memory", root, plain->str);
}
