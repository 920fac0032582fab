/* What /proc knows about a process. Most of this can wait for as long as the
 * process's file systems do, so it is not for the event loop. Those that give
 * NULL or false because a file could not be read leave the cause in errno. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"
#include "bpf/abi.h"

/* How much of a command line is read. One argument can have half of this. */
#define LONGEST_COMMAND (256 * 1024)

/* Adds a NUL. Returns the length, or -1. */
ssize_t read_small_file(const char *path, char *content, size_t size);

/* The process that a thread belongs to, or 0. This one never waits. */
uint32_t procfs_process_of(uint32_t tid);
typedef VECTOR(uint32_t) pid_list;

/* Adds the process's threads, the oldest first, but no more than `most`. */
void procfs_list_threads(uint32_t pid, size_t most, pid_list *threads);
/* One of the process's threads other than the first, or 0. */
uint32_t procfs_other_thread(uint32_t pid);

struct parentage {
	uint32_t parent; /* 0 if it cannot be read, or is outside our namespace.
			  */
	bool is_fork;	 /* It has run no program of its own. */
};

struct parentage procfs_parentage(uint32_t tid);
bool procfs_same_program(uint32_t tid, uint32_t other);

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

/* Opens the memory of the program that the thread runs now. The descriptor
 * stays with that program whatever becomes of the PID. Reading through it,
 * unlike process_vm_readv, leaves a fork's shared pages shared. Returns a
 * descriptor or a negative errno. */
int procfs_open_memory(uint32_t tid);
bool procfs_read_memory(int fd, uint64_t address, void *into, size_t size);

/* What the kernel set up at a process's last exec. */
struct program_layout {
	uint64_t code_start; /* Of the executable itself. */
	uint64_t code_end;
	uint64_t entry;
	uint64_t stack_start;
	bool has_loader; /* It is linked dynamically. */
};

bool procfs_program_layout(uint32_t tid, struct program_layout *layout);
/* Whether the executable is a dynamic loader, as in `ld.so PROGRAM`. */
bool procfs_runs_a_loader(uint32_t tid);
bool procfs_has_shadow_stack(uint32_t tid);
bool procfs_cpu_has_shadow_stacks(void);
/* Whether gctrace is in a PID namespace other than the host's. */
bool procfs_hides_the_host(void);

struct fd_path {
	char text[32];
};

/* A path that leads to the very file that is open, whatever its name is now. */
struct fd_path path_of_fd(int fd);
