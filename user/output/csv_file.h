/* Opens the files that rows go to. Both functions return a descriptor, or -1.
 * A new file has mode 0600, because command lines hold secrets. */
#pragma once

#include "base/log.h"

/* Refuses a file with another header, and trims a torn last row. */
int csv_file_append(const char *path, const char *header,
		    struct problem *problem);
/* An existing file is first renamed to PATH.old. */
int csv_file_replace(const char *path, const char *header,
		     struct problem *problem);
