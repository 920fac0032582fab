/* What /proc knows about a process. Most of this can wait for as long as the
 * process's file systems do, so it is not for the event loop. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "bpf/abi.h"

/* Adds a NUL. Returns the length, or -1. */
ssize_t read_small_file(const char *path, char *content, size_t size);

/* The process that a thread belongs to, or 0. This one never waits. */
uint32_t procfs_process_of(uint32_t tid);
/* One of the process's threads other than the first, or 0. */
uint32_t procfs_other_thread(uint32_t pid);

/* These return a string to free, or NULL. */
char *procfs_command(uint32_t tid);
char *procfs_cgroups(uint32_t tid);
char *procfs_mapped_path(uint32_t tid, const struct mapping_record *mapping);
/* Arguments that are separated by NULs, as one line. */
char *command_from_arguments(const char *arguments, size_t length);

/* Opens the mapped file, even if it is deleted or in another mount namespace.
 * Returns a descriptor or a negative errno. */
int procfs_open_mapped(uint32_t tid, const struct mapping_record *mapping,
		       const char *path);

struct fd_path {
	char text[32];
};

/* A path that leads to the very file that is open, whatever its name is now. */
struct fd_path path_of_fd(int fd);
