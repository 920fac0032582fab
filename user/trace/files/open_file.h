/* Opens a file that a process maps, and makes sure that it is the one that was
 * analysed. Each step here can hang with the file's file system, so all but the
 * last two functions are for worker threads. */
#pragma once

#include <sys/stat.h>

#include "trace/kernel/kernel.h"
#include "trace/workers.h"

enum open_result {
	OPEN_OK,
	OPEN_NOT_REGULAR, /* A device, for example. */
	OPEN_BLOCKED,	  /* For now, or through this process. */
	OPEN_REPLACED, /* It is open, but another file than the mapped one. */
	OPEN_GONE,     /* The process or its mapping went first. */
};

/* What changes when a file is overwritten in place. */
struct file_stamp {
	struct timespec changed; /* Also by chmod, or by a change of name. */
	struct timespec modified;
	uint64_t size;
};

struct open_file {
	int fd;	    /* -1 when it is not open. */
	char *path; /* As the process knows it; for messages only. */
	struct file_stamp stamp;
	bool has_writers;
	bool leased;
};

/* Whatever the result, the caller ends with open_file_close_later. */
enum open_result open_file_of(const struct kernel *kernel, uint32_t tid,
			      const struct mapping_record *mapping,
			      struct open_file *file, struct problem *problem);

struct file_stamp stamp_of(const struct stat *status);
bool stamps_are_equal(const struct file_stamp *one,
		      const struct file_stamp *other);
/* The same, but it lets a change of name or of mode pass. */
bool stamps_show_same_content(const struct file_stamp *one,
			      const struct file_stamp *other);
/* Fails if somebody has the file open for writing, or has changed it since it
 * was opened. With a lease, later writers wait until open_file_end_lease. */
int open_file_guard(struct open_file *file, bool with_lease,
		    struct problem *problem);
void open_file_end_lease(struct open_file *file);

/* Whether somebody is waiting to write to it. */
bool open_file_lease_broken(const struct open_file *file);
/* Closing can hang too, so it is a job of its own, in the user's queue. */
void open_file_close_later(struct open_file *file, struct workers *workers,
			   uint32_t uid);
