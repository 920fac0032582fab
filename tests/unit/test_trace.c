/* The parts of trace/ that need no BPF. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/kernel/cgroup.h"
#include "trace/kernel/procfs.h"
#include "trace/files/sandbox.h"

#define ID "3f4e8a9b2c1d00112233445566778899aabbccddeeff00112233445566778899"
#define OTHER_ID \
	"aaaaaaaaaaaa00112233445566778899aabbccddeeff00112233445566778899"

TEST(every_engine_names_its_container)
{
	const char *listings[] = {
		"0::/system.slice/docker-" ID ".scope\n",
		"12:pids:/docker/" ID "\n11:cpu,cpuacct:/docker/" ID "\n0::/\n",
		"0::/kubepods.slice/kubepods-burstable.slice/"
		"kubepods-burstable-pod2c48913c_b29f_11e7_9350_020968147796."
		"slice/cri-containerd-" ID ".scope\n",
		"4:memory:/kubepods/besteffort/"
		"pod2c48913c-b29f-11e7-9350-020968147796/" ID "\n",
		"1:name=systemd:/system.slice/containerd.service/"
		"kubepods-pod1.slice:cri-containerd:" ID "\n",
		"0::/kubepods.slice/kubepods-pod1.slice/crio-" ID
		".scope/container\n",
		"0::/user.slice/user-1000.slice/user@1000.service/user.slice/"
		"libpod-" ID ".scope/container\n",
		"0::/default/" ID "\n",
		"0::/docker/" OTHER_ID "/docker/" ID "\n",
		"0::/../docker-" ID ".scope",
	};

	for (size_t i = 0; i < ARRAY_SIZE(listings); i++)
		assert_string_equal(cgroup_container(listings[i]).text, ID);
}

TEST(the_host_and_monitors_are_no_container)
{
	assert_string_equal(
		cgroup_container("0::/system.slice/nginx.service\n").text, "");
	assert_string_equal(
		cgroup_container("0::/machine.slice/libpod-conmon-" ID
				 ".scope\n")
			.text,
		"");
	assert_string_equal(cgroup_container("0::/a/" ID "0\n").text, "");
	assert_string_equal(cgroup_container("").text, "");
}

TEST(a_subtree_ends_at_a_whole_name)
{
	const char *paths = "2:cpu:/web/a\n1:pids:/web/a\n0::/jobs\n";

	assert_true(cgroup_is_within(paths, "/web"));
	assert_true(cgroup_is_within(paths, "/jobs"));
	assert_true(cgroup_is_within(paths, "/"));
	assert_false(cgroup_is_within(paths, "/we"));
	assert_false(cgroup_is_within(paths, "/web/a/b"));
	assert_false(cgroup_is_within(NULL, "/"));
}

TEST(a_subtree_can_be_of_one_hierarchy)
{
	const char *listing = "2:cpu:/../web\n1:pids:/\n";

	assert_true(cgroup_is_within(listing, "1:pids:/"));
	assert_false(cgroup_is_within(listing, "2:cpu:/"));
	assert_false(cgroup_is_within(listing, "1:pids:/../web"));
}

TEST(groups_outside_our_namespace_are_reached_by_steps_up)
{
	assert_true(cgroup_is_within("0::/../web/a\n", "/../web"));
	assert_true(cgroup_is_within("0::/../web\n", "/.."));
	assert_true(cgroup_is_within("0::/inner\n", "/.."));
	assert_true(cgroup_is_within("0::/..data\n", "/"));
	assert_false(cgroup_is_within("0::/..\n", "/"));
	assert_false(cgroup_is_within("0::/../../web\n", "/.."));
	assert_false(cgroup_is_within("0::/../../web\n", "/../web"));
}

TEST(arguments_become_one_line)
{
	char *command = command_from_arguments("ruby\0a b\0\0c\0\0\0", 14);

	assert_string_equal(command, "ruby a b  c");
	assert_null(command_from_arguments("\0\0", 2));
	free(command);
}

/* A bit for each thing that a confined process could still do. */
static int attempt_escapes(int reply_fd, pid_t parent)
{
	struct problem problem;
	char pages[64];
	int escapes = 0;

	/* ASan has mapped terabytes. */
	read_small_file("/proc/self/statm", pages, sizeof(pages));
	if (sandbox_confine(reply_fd, strtoull(pages, NULL, 10) * getpagesize(),
			    &problem))
		return -1;
	escapes |= (syscall(SYS_openat, AT_FDCWD, "/", O_RDONLY) >= 0) << 0;
	escapes |= (syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0) >= 0) << 1;
	escapes |= (syscall(SYS_kill, parent, 0) >= 0) << 2;
	escapes |= (syscall(SYS_write, STDERR_FILENO, "", 0) >= 0) << 3;
	escapes |= (syscall(SYS_mmap, 0, 4096, PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != -1)
		   << 4;
	escapes |= (syscall(SYS_mmap, 0, 1024 * MIB, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != -1)
		   << 5;
	escapes |= (syscall(SYS_alarm, 0) >= 0) << 6;
	return escapes;
}

TEST(the_sandbox_can_only_reply)
{
	char status[4096], path[64];
	int reply[2], escapes = -1;
	pid_t parent = getpid(), child;

	assert_int_equal(pipe(reply), 0);
	child = fork();
	if (!child) {
		escapes = attempt_escapes(reply[1], parent);
		/* It blocks once the pipe is full, and can be looked at. */
		for (;;)
			syscall(SYS_write, reply[1], &escapes, sizeof(escapes));
	}
	close(reply[1]);
	assert_int_equal(read(reply[0], &escapes, sizeof(escapes)),
			 sizeof(escapes));
	snprintf(path, sizeof(path), "/proc/%d/status", child);
	read_small_file(path, status, sizeof(status));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	assert_int_equal(escapes, 0);
	assert_contains(status, "CapPrm:\t0000000000000000");
	assert_contains(status, "NoNewPrivs:\t1");
	assert_null(strstr(status, "Uid:\t0"));
}

static struct analysis accepted_analysis(void)
{
	return (struct analysis){ .verdict = VERDICT_ACCEPTED,
				  .plan = { .method = METHOD_CODE,
					    .site_count = 1,
					    .sites = { { .offset = 99 } } } };
}

#define assert_rejected_with(change)                                   \
	do {                                                           \
		struct analysis analysis = accepted_analysis();        \
		change;                                                \
		assert_false(analysis_is_well_formed(&analysis, 100)); \
	} while (0)

TEST(a_subverted_analysis_is_not_believed)
{
	struct analysis honest = accepted_analysis();

	assert_true(analysis_is_well_formed(&honest, 100));
	assert_rejected_with(analysis.plan.sites[0].offset = 100);
	assert_rejected_with(analysis.plan.sites[0].semaphore = 100);
	assert_rejected_with(analysis.plan.sites[0].cookie.role = 200);
	assert_rejected_with(analysis.plan.site_count = MAX_SITES + 1);
	assert_rejected_with(analysis.plan.runtime = 31);
	assert_rejected_with(analysis.untraceable = 31);
	assert_rejected_with(analysis.plan.method = METHOD_COUNT);
	assert_rejected_with(analysis.verdict = VERDICT_COUNT);
	assert_rejected_with(memset(analysis.plan.version, 'x',
				    sizeof(analysis.plan.version)));
}

RUN_TESTS(
	cmocka_unit_test(every_engine_names_its_container),
	cmocka_unit_test(the_host_and_monitors_are_no_container),
	cmocka_unit_test(a_subtree_ends_at_a_whole_name),
	cmocka_unit_test(a_subtree_can_be_of_one_hierarchy),
	cmocka_unit_test(groups_outside_our_namespace_are_reached_by_steps_up),
	cmocka_unit_test(arguments_become_one_line),
	cmocka_unit_test(the_sandbox_can_only_reply),
	cmocka_unit_test(a_subverted_analysis_is_not_believed))
