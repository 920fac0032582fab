/* Rows as RFC 4180 CSV. Escaping leaves no line break in a cell. */
#pragma once

#include "output/rows/row.h"

void csv_add_header(struct text *text, const struct row_layout *layout);
void csv_add_row(struct text *text, const struct row *row);

/* Returns the layout whose header the file starts with, or NULL if there is
 * none. The list ends in an empty entry. */
const struct row_layout *csv_layout_of_file(const char *path,
					    const struct row_layout *layouts);
