/* Output that takes its place only once it is whole, so that a failure leaves
 * an earlier file as it was. */
#pragma once

#include <stdio.h>

#include "base/log.h"

struct atomic_file {
	FILE *file;
	const char *name;
	/* If not NULL, `file` is copied there at the end. */
	FILE *destination;
	/* If not NULL, `temporary` is renamed to `path` at the end. */
	char *temporary;
	char *path;
};

/* The path may be "-". That, a pipe or a device is written at once, unless
 * `held_back`. End the file whether or not this fails. */
int atomic_file_begin(struct atomic_file *output, const char *path,
		      bool held_back, struct problem *problem);
/* Keeps it if the result so far is 0. Returns the result in the end. */
int atomic_file_end(struct atomic_file *output, int result,
		    struct problem *problem);

/* Whether both name one regular file. Either may be NULL or "-". */
bool is_same_file(const char *one, const char *other);
