/* Questions about data that is reached through a pointer in the file, such as
 * a slot of the GOT. Like those in query.h, they suit every architecture. */
#pragma once

#include "binary/query.h"

/* Returns false unless the instruction accesses memory at a fixed offset from
 * where a global pointer points. `access->at` is that offset, and `pointer` the
 * pointer's own address. */
bool access_through_pointer(const struct routine *routine,
			    const struct instruction *instruction,
			    struct access *access, uint64_t *pointer);

/* Adds up to `limit` places in writable data that point to the address once the
 * file is loaded. It reads all of that data, so it is slow. */
void pointers_to(struct binary *binary, uint64_t address, size_t limit,
		 address_list *found);
