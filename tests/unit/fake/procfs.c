/* Replaces kernel/procfs.c, and diagnose.c, which reads /proc too. A fake
 * process has one thread, is linked statically, and has its program's name as
 * its command line. */
#include "trace/kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "host.h"
#include "trace/kernel/diagnose.h"

uint32_t procfs_process_of(uint32_t tid)
{
	return host_find(tid) ? tid : 0;
}

uint32_t procfs_other_thread(uint32_t pid)
{
	(void)pid;
	return 0;
}

struct parentage procfs_parentage(uint32_t tid)
{
	(void)tid;
	return (struct parentage){ 0 };
}

bool procfs_same_program(uint32_t tid, uint32_t other)
{
	return tid == other;
}

char *procfs_command(uint32_t tid)
{
	const struct host_process *process = host_find(tid);

	return process ? xstrdup(program_name(process->program)) : NULL;
}

char *command_from_arguments(const char *arguments, size_t length)
{
	return strndup(arguments, length);
}

char *procfs_cgroups(uint32_t tid)
{
	return host_find(tid) ? xstrdup("/\n") : NULL;
}

static bool has_mapping(uint32_t tid, const struct mapping_record *mapping)
{
	const struct host_process *process = host_find(tid);

	return process && process->program == mapping->file.number;
}

char *procfs_mapped_path(uint32_t tid, const struct mapping_record *mapping)
{
	return has_mapping(tid, mapping) ? procfs_command(tid) : NULL;
}

int procfs_open_mapped(uint32_t tid, const struct mapping_record *mapping,
		       const char *path)
{
	(void)path;
	return has_mapping(tid, mapping) ?
		       program_open(host_find(tid)->program) :
		       -ENOENT;
}

/* The descriptor is a real one, so that a leak of it shows. */
int procfs_open_memory(uint32_t tid)
{
	return host_find(tid) ? open("/dev/null", O_RDONLY) : -ESRCH;
}

bool procfs_read_memory(int fd, uint64_t address, void *into, size_t size)
{
	(void)fd;
	(void)address;
	(void)into;
	(void)size;
	return false;
}

bool procfs_program_layout(uint32_t tid, struct program_layout *layout)
{
	*layout = (struct program_layout){ .code_end = UINT64_MAX };
	return host_find(tid);
}

bool procfs_runs_a_loader(uint32_t tid)
{
	(void)tid;
	return false;
}

bool procfs_has_shadow_stack(uint32_t tid)
{
	(void)tid;
	return false;
}

bool procfs_cpu_has_shadow_stacks(void)
{
	return false;
}

bool procfs_hides_the_host(void)
{
	return false;
}

void explain_open_failure(int error, struct problem *problem)
{
	problem_set(problem, "%s", strerror(error));
}

void procfs_list_threads(uint32_t pid, size_t most, pid_list *threads)
{
	if (most && host_find(pid))
		VECTOR_PUSH(threads, pid);
}
