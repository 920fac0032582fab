/* Reads CRuby's classes from a running process. Any address may be wrong, and
 * any object may be freed or moved while it is read. */
#pragma once

#include "runtimes/census/heap.h"
#include "runtimes/ruby/ruby.h"

/* An object opens with its flags, whose low bits are its built-in type. */
#define TYPE_MASK 0x1f

enum ruby_type {
	T_NONE = 0x00,
	T_CLASS = 0x02,
	T_STRING = 0x05,
	T_ARRAY = 0x07,
	T_IMEMO = 0x1a,
	T_ICLASS = 0x1c,
	T_ZOMBIE = 0x1d,
	T_MOVED = 0x1e,
};

struct ruby_memory {
	const struct memory_reader *reader;
	int version; /* A VERSION_NUMBER(). */
};

/* Classes whose names and ancestry are known, and the VM. */
struct ruby_landmarks {
	uint64_t object_class;
	uint64_t string_class;
	uint64_t zero_division_error;
	uint64_t standard_error;
	uint64_t vm;
};

/* Where this process's classes keep their names and their superclasses. That
 * differs between releases, so it is learnt from the landmarks. */
struct ruby_classes {
	struct ruby_memory memory;
	uint64_t superclass;
	uint64_t name;	 /* From 3.3, its offset. Before, its variable's id. */
	uint64_t shapes; /* The address of their array, in 3.2. */
};

bool ruby_learn_classes(const struct ruby_memory *memory,
			const struct ruby_landmarks *landmarks,
			struct ruby_classes *classes);
/* What Object#class would give: it passes singletons and included modules. 0
 * if that is no class. */
uint64_t ruby_real_class(const struct ruby_classes *classes, uint64_t class);
void ruby_add_class_name(const struct ruby_classes *classes, uint64_t class,
			 struct text *text);
