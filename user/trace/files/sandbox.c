#include "trace/files/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "trace/kernel/diagnose.h"

#define NOBODY 65534
#define MEMORY_BYTES ((uint64_t)(512 * MIB))

/* Lowering a limit takes no privilege, but a policy may forbid the call. The
 * alarm and the analysis's own bounds still hold then. */
static void cap_resources(uint64_t mapped_bytes)
{
	rlim_t memory = mapped_bytes + MEMORY_BYTES;

	setrlimit(RLIMIT_AS, &(struct rlimit){ memory, memory });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	alarm(SANDBOX_SECONDS);
}

/* Root without CAP_SETUID keeps its id, but loses every capability. */
static int drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
						   0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (geteuid() == 0 && !setgroups(0, NULL) &&
	    !setresgid(NOBODY, NOBODY, NOBODY) &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM)
		return -errno;
	return syscall(SYS_capset, &header, none) || prctl(PR_SET_DUMPABLE, 0) ?
		       -errno :
		       0;
}

static void close_all_but(int kept_fd)
{
	if (kept_fd > 0)
		close_range(0, (unsigned int)kept_fd - 1, 0);
	close_range((unsigned int)kept_fd + 1, ~0U, 0);
}

/* Other calls fail rather than kill: libc's qsort asks how much memory there
 * is. */
static int forbid_system_calls(int kept_fd)
{
	static const int allowed[] = { SCMP_SYS(brk), SCMP_SYS(munmap),
				       SCMP_SYS(mremap), SCMP_SYS(exit_group) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int error = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	if (!error)
		error = seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
			SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
	if (!error)
		error = seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
			SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)kept_fd, 0));
	if (!error)
		error = seccomp_load(filter);
	seccomp_release(filter);
	return error;
}

int sandbox_confine(int kept_fd, uint64_t mapped_bytes, struct problem *problem)
{
	int error;

	cap_resources(mapped_bytes);
	close_all_but(kept_fd);
	error = drop_privileges();
	if (!error)
		error = forbid_system_calls(kept_fd);
	if (error)
		return FAIL(problem,
			    "its analysis cannot be confined (%s); gctrace "
			    "needs a kernel and a policy that allow seccomp",
			    strerror(-error));
	return 0;
}

/* A private, read-only mapping gets the breakpoints of whoever probes the file,
 * and they would be read as its code. Some FUSE files allow no shared one. */
static void *map_unprobed(int fd, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (bytes == MAP_FAILED)
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE,
			     fd, 0);
	return bytes;
}

static void analyse_confined(int file_fd, int reply_fd,
			     const struct analysis_request *request,
			     struct analysis *analysis)
{
	static char nothing;
	struct stat status = { 0 };
	void *bytes = &nothing;

	alarm(SANDBOX_SECONDS);
	analysis->verdict = VERDICT_FAILED;
	if (fstat(file_fd, &status) || status.st_size)
		bytes = map_unprobed(file_fd, (size_t)status.st_size);
	if (bytes == MAP_FAILED)
		explain_open_failure(errno, &analysis->reason);
	else if (!sandbox_confine(reply_fd, (uint64_t)status.st_size,
				  &analysis->reason))
		analyse(bytes, (size_t)status.st_size, request, analysis);
}

void sandbox_analyse(int file_fd, int reply_fd,
		     const struct analysis_request *request)
{
	static struct analysis analysis;

	analyse_confined(file_fd, reply_fd, request, &analysis);
	_exit(write(reply_fd, &analysis, sizeof(analysis)) != sizeof(analysis));
}
