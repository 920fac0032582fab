#include "trace/kernel/diagnose.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/kernel/procfs.h"
#include "trace/kernel/shortage.h"

/* The kernel's own code for "not supported", which libc has no name for. */
#define ENOTSUPP 524
/* More than any of the BPF objects takes while it is being loaded. */
#define DESCRIPTORS_TO_LOAD 24

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
						   0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective &
		       CAP_TO_MASK(capability);
}

static bool file_holds(const char *path, const char *words)
{
	char content[256];

	return read_small_file(path, content, sizeof(content)) > 0 &&
	       strstr(content, words);
}

static bool in_user_namespace(void)
{
	return !access("/proc/self/uid_map", R_OK) &&
	       !file_holds("/proc/self/uid_map", "4294967295");
}

static bool is_locked_down(void)
{
	return file_holds("/sys/kernel/security/lockdown", "[confidentiality]");
}

void explain_load_failure(int error, struct problem *problem)
{
	bool privileged =
		has_capability(CAP_SYS_ADMIN) ||
		(has_capability(CAP_BPF) && has_capability(CAP_PERFMON));

	/* libbpf mistakes a lack of descriptors for an old kernel. */
	if (privileged && !has_free_descriptors(DESCRIPTORS_TO_LOAD))
		error = EMFILE;
	if (error != ENOMEM && explain_shortage(error, problem))
		return;
	if (!privileged)
		problem_set(problem, "tracing needs root, or CAP_BPF and "
				     "CAP_PERFMON; run it with sudo");
	else if (in_user_namespace())
		problem_set(problem, "root in a user namespace may not load "
				     "BPF programs; run it as the host's root");
	else if (access("/sys/kernel/btf/vmlinux", R_OK))
		problem_set(problem,
			    "the kernel has no BTF at /sys/kernel/btf/vmlinux; "
			    "mount /sys, or use a kernel built with "
			    "CONFIG_DEBUG_INFO_BTF");
	else if (is_locked_down())
		problem_set(problem,
			    "kernel lockdown in confidentiality mode forbids "
			    "tracing; boot with lockdown=integrity");
	else if (error == EPERM || error == ENOSYS)
		problem_set(problem, "a security policy (seccomp, SELinux or "
				     "AppArmor) or the kernel's build forbids "
				     "BPF; allow the bpf system call");
	else if (error == ENOMEM)
		problem_set(problem, "the kernel has no memory for the BPF "
				     "maps; try a smaller --ring-size");
	else
		problem_set(problem,
			    "the kernel refused the BPF programs (%s); gctrace "
			    "needs Linux 6.1 or later without "
			    "lockdown=confidentiality, and -v shows the "
			    "kernel's reason",
			    strerror(error));
}

void explain_attach_failure(int error, bool by_perf_event,
			    struct problem *problem)
{
	if (explain_shortage(error, problem))
		return;
	if ((error == EPERM || error == EACCES) && by_perf_event &&
	    !has_capability(CAP_SYS_ADMIN))
		problem_set(problem, "before Linux 6.10 placing probes needs "
				     "CAP_SYS_ADMIN; run it with sudo");
	else if (error == EPERM || error == EACCES)
		problem_set(problem,
			    "a security policy forbids placing probes; allow "
			    "the bpf and perf_event_open system calls");
	else if (error == ENOTSUPP)
		problem_set(problem, "this kernel cannot probe one of its "
				     "instructions; try the other --method");
	else
		problem_set(problem,
			    "the kernel would not place probes in it (%s); it "
			    "needs CONFIG_UPROBE_EVENTS, and a file system "
			    "with a page cache",
			    strerror(error));
}

void explain_open_failure(int error, struct problem *problem)
{
	bool denied = error == EPERM || error == EACCES;

	if (explain_shortage(error, problem))
		return;
	if (denied && has_capability(CAP_SYS_ADMIN) &&
	    has_capability(CAP_SYS_PTRACE))
		problem_set(problem, "a security policy or its file system "
				     "keeps gctrace out; mount FUSE with "
				     "allow_root, and NFS without root_squash");
	else if (denied)
		problem_set(problem,
			    "gctrace may not read it; run it with sudo, or add "
			    "CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and "
			    "CAP_CHECKPOINT_RESTORE");
	else
		problem_set(
			problem,
			"gctrace cannot read it (%s); check its file system",
			strerror(error));
}
