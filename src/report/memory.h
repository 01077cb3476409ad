/* The views of a memory survey. Each appends to @out. */
#pragma once

#include "memory/survey.h"
#include "report/terminal.h"

void memory_text(GString *out, const struct survey *survey, const struct terminal *terminal);
void memory_json(GString *out, const struct survey *survey);
void memory_csv(GString *out, const struct survey *survey);
