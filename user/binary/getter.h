/* Reads a structure's layout off a small function that returns one field. */
#pragma once

#include "binary/binary.h"

/* Finds the displacement of the last load on the way to the function's result:
 * the field's offset in the structure that holds it. */
bool getter_field(struct binary *binary, uint64_t entry, int64_t *offset);
