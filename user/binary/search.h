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
/* Those with a part that holds both constants, which may be the same. */
void routines_using_constants(struct binary *binary, uint32_t one,
			      uint32_t other, routine_list *found);

/* The addresses in this file that the routine calls or tail-calls. */
void routine_callees(struct binary *binary, const struct routine *routine,
		     address_list *callees);
/* Whether the bytes of the function at that address may hold the constant. */
bool function_may_use(struct binary *binary, uint64_t address,
		      uint32_t constant);
