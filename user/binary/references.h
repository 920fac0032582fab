/* What the code under one unwind record refers to. Questions with "may" in
 * their name look only at raw bytes, so they are quick and have false alarms.
 */
#pragma once

#include "binary/binary.h"

typedef VECTOR(const struct function *) function_list;

bool function_may_hold(const struct binary *binary,
		       const struct function *function, uint32_t constant);

/* Each of these adds to the list. Only code with unwind records is read. Of a
 * Haskell program's, that can be under a hundredth. */
void functions_that_may_hold(struct binary *binary, uint32_t constant,
			     function_list *found);
void functions_that_may_use_address(struct binary *binary, uint64_t address,
				    function_list *found);
void functions_that_may_call(struct binary *binary, uint64_t entry,
			     function_list *found);
void functions_that_may_jump_into(struct binary *binary,
				  const struct function *target,
				  function_list *found);

/* Whether it calls that address, or jumps to it. */
bool function_calls(struct binary *binary, const struct function *function,
		    uint64_t entry);
/* Whether it jumps into the other, past its start. */
bool function_jumps_inside(struct binary *binary,
			   const struct function *function,
			   const struct function *other);
