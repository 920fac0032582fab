/* The bounds of functions, from the unwind tables that stripping leaves. */
#pragma once

#include "binary/binary.h"

/* NULL if no unwind record covers the address. */
const struct function *binary_function_at(struct binary *binary,
					  uint64_t address);
