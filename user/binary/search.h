/* Finds routines by what they refer to. Decoding a whole file would take a
 * second, so raw bytes choose the few that are worth decoding. */
#pragma once

#include "binary/routine.h"

/* Each adds to the list, and returns false if some code that seems to qualify
 * could not be decoded, so that the list may lack a routine. */
bool routines_containing(struct binary *binary, uint64_t address,
			 routine_list *found);
bool routines_using_address(struct binary *binary, uint64_t address,
			    routine_list *found);
bool routines_calling(struct binary *binary, uint64_t entry,
		      routine_list *found);

/* Adds those with a part that holds both constants, which may be the same. */
void routines_using_constants(struct binary *binary, uint32_t one,
			      uint32_t other, routine_list *found);

/* The addresses in this file that the routine calls or tail-calls. */
void routine_callees(const struct routine *routine, address_list *callees);
/* Whether that address is among them. False if the routine is NULL. */
bool routine_calls(const struct routine *routine, uint64_t entry);
/* Whether the bytes of the function at that address may hold the constant. */
bool function_may_use(struct binary *binary, uint64_t address,
		      uint32_t constant);

/* Each of these returns NULL unless exactly one routine qualifies, and the
 * search was complete. Each takes NULL for a routine, so that they chain. */

/* Frees the list. */
const struct routine *only_one(routine_list *list, bool complete);
/* The user of the string that holds the text. */
const struct routine *only_user_of_string(struct binary *binary,
					  const char *text);
const struct routine *only_caller(const struct routine *callee);

typedef bool callee_test_fn(struct binary *binary, uint64_t callee,
			    const struct routine *other);

/* The callee that passes the test, which is given `other`. If the test is NULL,
 * every callee passes. */
const struct routine *only_callee(const struct routine *caller,
				  callee_test_fn *test,
				  const struct routine *other);
/* The test for a callee that `other` calls too. */
callee_test_fn is_called_by;
