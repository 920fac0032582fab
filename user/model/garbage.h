/* The types of a process's cyclic garbage, as --garbage samples them. */
#pragma once

#include "model/event.h"

/* Beyond this many, a new type takes the place of the least. */
#define MAX_GARBAGE_TYPES 256

struct garbage_type {
	char *name;
	int64_t sampled;
	int64_t objects_est;
};

/* Most objects first. All zeroes is empty. */
typedef VECTOR(struct garbage_type) garbage_list;

/* Does nothing for a sample without a type. */
void garbage_note(garbage_list *list, const struct gc_event *sample);
void garbage_merge(garbage_list *into, const garbage_list *from);
/* 0 if the type is not there. */
int64_t garbage_objects(const garbage_list *list, const char *name);
void garbage_list_free(garbage_list *list);
