#include "trace/kernel/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>

#define SPARE_DESCRIPTORS 8

static const char *words_for(int error)
{
	switch (error) {
	case EMFILE:
	case ETOOMANYREFS: /* Those on their way through a socket count too. */
		return "gctrace is out of file descriptors; raise ulimit -n, "
		       "or LimitNOFILE for a service";
	case ENFILE:
		return "the system is out of file descriptors; raise "
		       "fs.file-max";
	case ENOMEM:
		return "the kernel has no memory for gctrace; raise its memory "
		       "limit, or trace fewer processes";
	default:
		return NULL;
	}
}

bool is_shortage(int error)
{
	return words_for(error);
}

bool explain_shortage(int error, struct problem *problem)
{
	if (is_shortage(error))
		problem_set(problem, "%s", words_for(error));
	return is_shortage(error);
}

/* The kernel gives out the lowest number, so the free ones are at the top. */
bool has_free_descriptors(int count)
{
	struct rlimit limit;
	int spare = 0;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return true;
	for (int fd = (int)MIN(limit.rlim_cur, INT_MAX) - 1;
	     fd >= 0 && spare < count; fd--)
		spare += fcntl(fd, F_GETFD) < 0;
	return spare == count;
}

bool has_descriptors_to_spare(void)
{
	return has_free_descriptors(SPARE_DESCRIPTORS);
}
