/* The bounds of functions, from the unwind tables that stripping leaves. */
#pragma once

#include "binary/binary.h"

/* Quick: it reads none of the records. */
bool binary_has_unwind_table(const struct binary *binary);
/* Fills in binary->functions, by address, unless that has been done. */
void binary_read_functions(struct binary *binary);
/* NULL if no unwind record covers the address. */
const struct function *binary_function_at(struct binary *binary,
					  uint64_t address);
