/* Opens the files that rows go to, and lets several tracers append to one.
 * A new file has mode 0600, because command lines hold secrets. */
#pragma once

#include "base/log.h"

/* Whether the path is a regular file that starts with the whole header. */
bool csv_file_has_header(const char *path, const char *header);

/* Returns a descriptor, or -1. Refuses a file with another header, and trims a
 * torn last row: one that lacks its line end. */
int csv_file_append(const char *path, const char *header,
		    struct problem *problem);
/* The same, but an existing file is first renamed to PATH.old. */
int csv_file_replace(const char *path, const char *header,
		     struct problem *problem);

/* Renames PATH to PATH.1, that to PATH.2, and so on. PATH.`keep` is replaced.
 */
int csv_file_rotate(const char *path, int keep, struct problem *problem);

/* A tracer holds the file's lock while it appends or trims, so a torn row that
 * the holder finds is one that nobody will finish. Returns false if another
 * process has the lock. On a file system without locks it returns true. */
bool csv_file_try_lock(int fd);
void csv_file_unlock(int fd);
/* Removes a torn last row, and says so. Call it with the lock held. Returns 0,
 * or -1 with errno. */
int csv_file_trim(int fd, const char *path);
