/* What the files of CPython's census share. */
#pragma once

#include "base/number_map.h"
#include "runtimes/python/objects.h"

struct counted_type {
	struct python_type type;
	struct census_row *row;
};

struct tracked_object {
	uint64_t address;
	uint32_t type; /* Its place in `types`. */
	uint32_t path; /* For holders.c. */
};

struct python_census {
	struct python_memory memory;
	struct heap *heap;
	struct census *result;
	VECTOR(struct counted_type) types;
	/* From an address to one more than its place in `types`. */
	struct number_map type_numbers;
	bool keeps_objects;
	VECTOR(struct tracked_object) objects;
	uint64_t object_count;
};

/* Returns NULL if that is no type of tracked objects. The result is good until
 * the next call. */
struct counted_type *python_counted_type(struct python_census *census,
					 uint64_t address);

/* ages.c. `state` is the address of the collector's. */
void python_find_ages(struct python_census *census, uint64_t state);

/* holders.c */
void python_find_holders(struct python_census *census);

/* references.c */

/* Names an attribute: the address of a str, or with this bit of a C string. */
#define NAME_IS_C_STRING (UINT64_C(1) << 63)

enum reference_kind {
	REFERS_TO_OBJECT,
	/* To the dict that holds the referrer's own attributes. */
	REFERS_TO_ATTRIBUTES,
};

struct reference_walk {
	const struct python_memory *memory;
	struct heap *heap; /* What `memory` reads. */
	/* `name` is 0 for an item, or a field without a name. */
	void (*visit)(struct reference_walk *walk, uint64_t target,
		      uint64_t name, enum reference_kind kind);
	/* Words that may still be read. Damaged objects can claim billions. */
	uint64_t budget;
	/* The rest is private, and starts as zeroes. */
	uint64_t shared_keys_offset;
	uint64_t containers_met;
	struct number_map field_numbers;
	VECTOR(uint64_t) field_names;
};

void python_walk_references(struct reference_walk *walk, uint64_t object,
			    const struct python_type *type);
/* Visits a dict's values, under the names that are its keys. */
void python_walk_attributes(struct reference_walk *walk, uint64_t dict);
void python_walk_free(struct reference_walk *walk);
