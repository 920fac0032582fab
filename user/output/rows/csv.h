/* Rows as RFC 4180 CSV. Escaping leaves no line break in a cell. */
#pragma once

#include "output/rows/row.h"

void csv_add_header(struct text *text, const char *const *columns);
void csv_add_row(struct text *text, const struct row *row);
