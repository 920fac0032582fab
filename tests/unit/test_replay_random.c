/* Plays random histories on the fake host, with gctrace's timers and jobs in
 * between in any order. Whatever the handlers saw must be delivered once, to
 * the right process, and everything must be released in the end. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "fake/replay.h"

#define HISTORIES 400
#define ACTIONS 150
/* Few, so that they are often reused. */
#define PIDS 6

/* What the handlers saw of one runtime in one process, over all its execs. */
struct truth {
	int pid;
	int64_t started;
	const char *runtime;
	int64_t pauses;
	int64_t total_ns;
	int64_t unfinished;
};

static VECTOR(struct truth) truths;
static uint64_t seed;
static int history; /* 0 unless one is being played. */

static int below(int limit)
{
	return (int)(next_random(&seed) % (uint64_t)limit);
}

static struct truth *truth_for(int pid, int64_t started, const char *runtime)
{
	VECTOR_FOREACH(truth, &truths)
		if (truth->pid == pid && truth->started == started &&
		    same_string(truth->runtime, runtime))
			return truth;
	VECTOR_PUSH(&truths,
		    ((struct truth){ pid, started, runtime, 0, 0, 0 }));
	return &truths.items[truths.count - 1];
}

static struct truth *truth_of(int pid)
{
	const struct host_process *process = &host.processes[pid];

	return truth_for(pid, (int64_t)process->key.start,
			 program_name(process->program));
}

static bool collect(int pid)
{
	int64_t ns = 1 + below(2 * MILLISECOND);

	if (!host_pause(pid, below(2), ns))
		return false;
	truth_of(pid)->pauses++;
	truth_of(pid)->total_ns += ns;
	return true;
}

static void leave_program(int pid)
{
	if (!below(4) && host_begin_pause(pid))
		truth_of(pid)->unfinished++;
	if (pid != 1 && below(2))
		host_exit(pid);
	else
		host_exec(pid, below(4) ? below(PROGRAM_COUNT) : PYTHON);
}

static void let_a_process_act(void)
{
	int pid = 1 + below(PIDS), parent = 1 + below(PIDS);

	if (!host.processes[pid].runs)
		host_fork(host.processes[parent].runs ? parent : 1, pid);
	else if (below(3))
		collect(pid);
	else
		leave_program(pid);
}

static void let_gctrace_act(void)
{
	int choice = below(16);

	if (choice == 0) {
		loop_run_for(below(A_MOMENT));
	} else if (choice == 1) {
		replay_sync();
	} else if (choice < 6) {
		loop_skip(below(A_MOMENT));
		loop_fire_events();
	} else {
		for (int steps = below(6); steps > 0; steps--)
			loop_step_job(next_random(&seed));
	}
}

static void make_trouble(struct replay_options options)
{
	host.lifecycle_ring_full = !below(3);
	host.pause_ring_full = !below(3);
	if (options.probe_files && !below(3))
		program_try_overwrite(PYTHON);
}

static int instances_attached_to(int pid)
{
	int count = 0;

	VECTOR_FOREACH(instance, replay_delivered())
		count += instance->process && instance->pid == pid;
	return count;
}

/* Given time, gctrace traces exactly the running processes with a runtime. */
static void assert_it_catches_up(void)
{
	host.lifecycle_ring_full = host.pause_ring_full = false;
	loop_run_for(3 * A_FEW_SCANS);
	for (int pid = 1; pid <= PIDS; pid++) {
		const struct host_process *process = &host.processes[pid];
		bool traceable = process->runs && process->program != SHELL;

		if (instances_attached_to(pid) != traceable)
			fail_msg("pid %d, %s, has %d instances", pid,
				 program_name(process->program),
				 instances_attached_to(pid));
		if (traceable)
			assert_true(collect(pid));
	}
}

static void assert_all_is_released_after_the_last_exit(void)
{
	for (int pid = 1; pid <= PIDS; pid++)
		if (host.processes[pid].runs)
			host_exit(pid);
	loop_run_for(30 * SECOND);
	replay_assert_idle();
}

static void assert_deliveries_equal_the_truth(void)
{
	VECTOR_FOREACH(instance, replay_delivered()) {
		struct truth *truth = truth_for(
			instance->pid, instance->started, instance->runtime);

		truth->pauses -= instance->pauses;
		truth->total_ns -= instance->total_ns;
		truth->unfinished -= instance->unfinished;
	}
	VECTOR_FOREACH(left, &truths)
		if (left->pauses || left->total_ns || left->unfinished)
			fail_msg("pid %d, %s: %" PRId64 " pauses, %" PRId64
				 " ns and %" PRId64 " unfinished are missing",
				 left->pid, left->runtime, left->pauses,
				 left->total_ns, left->unfinished);
	VECTOR_FREE(&truths);
}

static void play_history(void)
{
	struct replay_options options = { 0 };

	replay_prepare();
	options.root = below(2);
	options.probe_files = !below(3);
	host.forks_inherit_probes = below(3);
	host_boot(1, PYTHON);
	replay_start(options);
	for (int action = 0; action < ACTIONS; action++) {
		if (!below(12))
			make_trouble(options);
		if (below(2))
			let_a_process_act();
		else
			let_gctrace_act();
	}
	/* The other histories stop with records and jobs still under way. */
	if (below(3)) {
		assert_it_catches_up();
		assert_all_is_released_after_the_last_exit();
	}
	replay_stop();
	assert_deliveries_equal_the_truth();
}

TEST(what_the_handlers_saw_is_delivered_once_to_the_right_process)
{
	for (history = 1; history <= HISTORIES; history++) {
		seed = (uint64_t)history;
		play_history();
	}
	history = 0;
}

static int show_a_failed_history(void **state)
{
	(void)state;
	if (history)
		fprintf(stderr, "Seed %d failed, after:\n%s%s", history,
			replay_take_events(), replay_log());
	return 0;
}

RUN_TESTS(cmocka_unit_test_teardown(
	what_the_handlers_saw_is_delivered_once_to_the_right_process,
	show_a_failed_history))
