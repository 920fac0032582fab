/* Tells the entry of a function from code that only looks like one. A probe on
 * such code is hit seldom or never, and its process passes for idle. */
#pragma once

#include "binary/routine.h"

/* Whether other code in the file calls it, or the file holds its address. A
 * function that was inlined or cloned for every caller can keep its symbol.
 * Code without unwind records cannot be searched, so there the answer is yes.
 */
bool is_used_in_its_file(const struct routine *routine);
/* The same, or it is exported. */
bool can_be_called(const struct routine *routine);
/* Whether it is a part that the compiler split off a function. */
bool is_a_fragment(struct binary *binary, const struct function *function);
