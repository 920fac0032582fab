/* Forks, execs, reused PIDs, lost records and broken leases, replayed through
 * the real tracer on a fake host. */
#include "fake/replay.h"

#define MS MILLISECOND
/* Probes on a file stay for 20 s after its last process. */
#define UNTIL_FILES_ARE_LET_GO (25 * SECOND)

static const struct replay_options whole_host = { 0 };
static const struct replay_options pid_1 = { .root = 1 };
static const struct replay_options file_probes = { .probe_files = true };

/* Traces a Python with PID 1, which becomes instance A. */
static void start_with_python(struct replay_options options)
{
	host_boot(1, PYTHON);
	replay_start(options);
	assert_events("attach A: pid 1, python, \"python\"\n");
}

static void pause_is_seen(int pid, int ms)
{
	assert_true(host_pause(pid, 0, ms * MS));
}

/* Ends every process, and checks that gctrace lets go of all without a stop. */
static void finish_with(const char *last_events)
{
	host.lifecycle_ring_full = host.pause_ring_full = false;
	for (int pid = 1; pid < MAX_PIDS; pid++)
		if (host.processes[pid].runs)
			host_exit(pid);
	loop_run_for(UNTIL_FILES_ARE_LET_GO);
	assert_events(last_events);
	replay_assert_idle();
	replay_stop();
	assert_events("");
}

TEST(a_fork_with_inherited_probes_is_traced_from_its_first_pause)
{
	start_with_python(pid_1);
	host_fork(1, 2);
	pause_is_seen(2, 3);
	pause_is_seen(1, 4);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 2, python, \"python\"\n"
		      "pause B: gen 0, 3 ms\n"
		      "pause A: gen 0, 4 ms\n");
	assert_int_equal(replay_probes(), 1);

	host_exit(1);
	loop_run_for(A_FEW_SCANS);
	pause_is_seen(2, 5);
	finish_with("detach A\npause B: gen 0, 5 ms\ndetach B\n");
}

TEST(a_fork_without_inherited_probes_gets_its_own_and_gctrace_says_so)
{
	host.forks_inherit_probes = false;
	start_with_python(pid_1);
	host_fork(1, 2);
	assert_false(host_pause(2, 0, 3 * MS));
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 2, python, \"python\"\n");
	assert_int_equal(replay_probes(), 2);
	assert_contains(replay_log(), "are not traced in their first moments, "
				      "since this kernel is old");
	pause_is_seen(2, 5);
	finish_with("pause B: gen 0, 5 ms\ndetach A\ndetach B\n");
}

TEST(a_fork_that_only_runs_another_program_is_not_announced)
{
	start_with_python(pid_1);
	host_fork(1, 2);
	host_exec(2, SHELL);
	finish_with("detach A\n");
}

TEST(a_fork_gets_probes_of_its_own_when_their_owner_calls_exec)
{
	start_with_python(pid_1);
	host_fork(1, 2);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 2, python, \"python\"\n");
	host_exec(1, SHELL);
	loop_skip(A_MOMENT);
	loop_fire_events();
	do
		pause_is_seen(2, 0);
	while (loop_step_job(0));
	loop_run_for(A_MOMENT);
	assert_int_equal(replay_probes(), 1);
	assert_contains(replay_take_events(), "detach A\n");

	/* They are not the old ones, or the new program would have none. */
	host_exec(2, SHELL);
	loop_run_for(A_MOMENT);
	assert_int_equal(replay_probes(), 0);
	finish_with("detach B\n");
}

TEST(an_exec_of_the_same_runtime_begins_a_new_instance)
{
	start_with_python(pid_1);
	pause_is_seen(1, 3);
	host_exec(1, PYTHON);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 1, python, \"python\"\n"
		      "pause A: gen 0, 3 ms\ndetach A\n");
	assert_int_equal(replay_probes(), 1);
	assert_int_equal(program_times_analysed(PYTHON), 1);
	assert_int_equal(replay_delivered()->items[0].started,
			 replay_delivered()->items[1].started);
	pause_is_seen(1, 4);
	finish_with("pause B: gen 0, 4 ms\ndetach B\n");
}

TEST(an_exec_of_another_runtime_changes_the_probes)
{
	start_with_python(pid_1);
	host_exec(1, RUBY);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 1, ruby, \"ruby\"\ndetach A\n");
	assert_int_equal(replay_probes(), 1);
	pause_is_seen(1, 4);
	finish_with("pause B: gen minor, 4 ms\ndetach B\n");
}

TEST(an_exec_of_no_runtime_releases_everything)
{
	start_with_python(whole_host);
	assert_true(host_begin_pause(1));
	loop_skip(7 * MS);
	host_exec(1, SHELL);
	loop_run_for(A_MOMENT);
	assert_events("unfinished A: gen 0, 7 ms\ndetach A\n");
	replay_assert_idle();
	finish_with("");
}

static void reuse_pid_2(bool lose_records)
{
	start_with_python(pid_1);
	host_fork(1, 2);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 2, python, \"python\"\n");
	host.lifecycle_ring_full = lose_records;
	pause_is_seen(2, 3);
	host_exit(2);
	host_fork(1, 2);
	pause_is_seen(2, 4);
	loop_run_for(A_FEW_SCANS);
}

TEST(a_reused_pid_is_another_process)
{
	reuse_pid_2(false);
	assert_events("pause B: gen 0, 3 ms\n"
		      "attach C: pid 2, python, \"python\"\n"
		      "pause C: gen 0, 4 ms\ndetach B\n");
	finish_with("detach A\ndetach C\n");
}

TEST(a_reused_pid_is_another_process_though_exit_and_fork_were_lost)
{
	reuse_pid_2(true);
	assert_events("pause B: gen 0, 3 ms\n"
		      "attach C: pid 2, python, \"\"\n"
		      "pause C: gen 0, 4 ms\ndetach B\n"
		      "attach C: pid 2, python, \"python\"\n");
	finish_with("detach A\ndetach C\n");
}

TEST(a_pid_that_a_stranger_reuses_gets_no_probes)
{
	start_with_python(pid_1);
	host_fork(1, 2);
	host_exec(2, RUBY);
	loop_skip(A_MOMENT);
	loop_fire_events();
	host.lifecycle_ring_full = true;
	host_exit(2);
	host_boot(2, RUBY);
	loop_run_for(A_FEW_SCANS);
	assert_int_equal(replay_probes(), 1);
	finish_with("detach A\n");
}

TEST(the_scan_mends_a_lost_fork_a_lost_exec_and_a_lost_exit)
{
	start_with_python(pid_1);
	host.lifecycle_ring_full = true;
	host_fork(1, 2);
	loop_run_for(A_MOMENT);
	assert_events("");
	loop_run_for(A_FEW_SCANS);
	assert_events("attach B: pid 2, python, \"python\"\n");
	assert_contains(replay_log(), "faster than gctrace could note them");

	host_exec(2, GO);
	loop_run_for(A_FEW_SCANS);
	assert_events("detach B\nattach C: pid 2, go, \"go\"\n");

	pause_is_seen(2, 3);
	host_exit(2);
	loop_run_for(A_FEW_SCANS);
	assert_events("pause C: gen full, 3 ms\ndetach C\n");
	assert_int_equal(replay_probes(), 1);
	finish_with("detach A\n");
}

TEST(lost_pauses_are_reported_once_by_generation)
{
	start_with_python(pid_1);
	host.pause_ring_full = true;
	host_pause(1, 0, 2 * MS);
	host_pause(1, 0, 9 * MS);
	host_pause(1, 2, 30 * MS);
	replay_sync();
	assert_events("lost A: gen 0, 11 ms in 2, longest 9\n"
		      "lost A: gen 2, 30 ms in 1, longest 30\n");
	host_pause(1, 0, 5 * MS);
	host_pause(1, 0, 6 * MS);
	replay_sync();
	replay_sync();
	assert_events("lost A: gen 0, 11 ms in 2, longest 6\n");
	host_pause(1, 1, 4 * MS);
	finish_with("lost A: gen 1, 4 ms in 1, longest 4\ndetach A\n");
}

TEST(a_process_of_which_every_record_was_lost_is_still_counted)
{
	start_with_python(pid_1);
	host.lifecycle_ring_full = host.pause_ring_full = true;
	host_fork(1, 2);
	pause_is_seen(2, 3);
	host_exit(2);
	loop_run_for(2 * A_FEW_SCANS);
	assert_events("attach B: pid 2, python, \"\"\n"
		      "lost B: gen 0, 3 ms in 1, longest 3\ndetach B\n");
	finish_with("detach A\n");
}

TEST(an_unfinished_pause_is_reported_though_its_record_was_lost)
{
	start_with_python(pid_1);
	host.pause_ring_full = true;
	assert_true(host_begin_pause(1));
	loop_skip(7 * MS);
	host_exit(1);
	finish_with("unfinished A: gen 0, 7 ms\ndetach A\n");
}

TEST(a_pause_may_come_before_its_process_is_known)
{
	start_with_python(pid_1);
	host.lifecycle_ring_full = true;
	host_fork(1, 2);
	pause_is_seen(2, 3);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 2, python, \"\"\n"
		      "pause B: gen 0, 3 ms\n"
		      "attach B: pid 2, python, \"python\"\n");
	finish_with("detach A\ndetach B\n");
}

TEST(a_pause_may_come_after_its_process_has_exited)
{
	start_with_python(pid_1);
	host_fork(1, 2);
	pause_is_seen(2, 3);
	host_exit(2);
	loop_run_for(A_MOMENT);
	assert_events("attach B: pid 2, python, \"python\"\n"
		      "pause B: gen 0, 3 ms\ndetach B\n");
	finish_with("detach A\n");
}

TEST(a_broken_lease_removes_the_probes_before_the_writer_goes_on)
{
	start_with_python(file_probes);
	pause_is_seen(1, 3);
	assert_false(program_try_overwrite(PYTHON));
	loop_fire_events();
	assert_false(host_pause(1, 0, 4 * MS));
	assert_false(program_try_overwrite(PYTHON));
	loop_step_job(0);
	assert_int_equal(replay_probes(), 0);
	assert_true(program_try_overwrite(PYTHON));

	loop_run_for(A_MOMENT);
	assert_events("pause A: gen 0, 3 ms\ndetach A\n"
		      "attach B: pid 1, python, \"python\"\n");
	assert_int_equal(program_times_analysed(PYTHON), 2);
	pause_is_seen(1, 5);
	finish_with("pause B: gen 0, 5 ms\ndetach B\n");
}

TEST(stopping_delivers_what_is_left_and_releases_everything)
{
	start_with_python(whole_host);
	host_fork(1, 2);
	pause_is_seen(1, 3);
	assert_true(host_begin_pause(1));
	loop_skip(7 * MS);
	replay_stop();
	assert_events("attach B: pid 2, python, \"python\"\n"
		      "pause A: gen 0, 3 ms\n"
		      "unfinished A: gen 0, 7 ms\ndetach A\ndetach B\n");
}

/* A script starts its load when it reads that line. */
TEST(gctrace_says_that_it_is_tracing_once_every_process_is_measured)
{
	start_with_python(pid_1);
	assert_contains(replay_log(), "gctrace: tracing");
	assert_true(replay_delivered()->items[0].was_before_tracing_line);
	finish_with("detach A\n");
}

static void pause_for_3_ms(void)
{
	pause_is_seen(1, 3);
}

TEST(a_pause_before_the_first_cpu_reading_is_in_both_cpu_times)
{
	host_boot(1, PYTHON);
	host.processes[1].cpu_ns = 500 * MS;
	host.before_cpu_reading = pause_for_3_ms;
	replay_start(pid_1);
	pause_is_seen(1, 4);
	loop_run_for(A_FEW_SCANS);
	replay_stop();
	assert_int_equal(replay_delivered()->items[0].gc_cpu_ns, 7 * MS);
	assert_int_equal(replay_delivered()->items[0].process_cpu_ns, 7 * MS);
}

static int prepare(void **state)
{
	(void)state;
	replay_prepare();
	return 0;
}

#define REPLAY(test) cmocka_unit_test_setup(test, prepare)

RUN_TESTS(
	REPLAY(a_fork_with_inherited_probes_is_traced_from_its_first_pause),
	REPLAY(a_fork_without_inherited_probes_gets_its_own_and_gctrace_says_so),
	REPLAY(a_fork_that_only_runs_another_program_is_not_announced),
	REPLAY(a_fork_gets_probes_of_its_own_when_their_owner_calls_exec),
	REPLAY(an_exec_of_the_same_runtime_begins_a_new_instance),
	REPLAY(an_exec_of_another_runtime_changes_the_probes),
	REPLAY(an_exec_of_no_runtime_releases_everything),
	REPLAY(a_reused_pid_is_another_process),
	REPLAY(a_reused_pid_is_another_process_though_exit_and_fork_were_lost),
	REPLAY(a_pid_that_a_stranger_reuses_gets_no_probes),
	REPLAY(the_scan_mends_a_lost_fork_a_lost_exec_and_a_lost_exit),
	REPLAY(lost_pauses_are_reported_once_by_generation),
	REPLAY(a_process_of_which_every_record_was_lost_is_still_counted),
	REPLAY(an_unfinished_pause_is_reported_though_its_record_was_lost),
	REPLAY(a_pause_may_come_before_its_process_is_known),
	REPLAY(a_pause_may_come_after_its_process_has_exited),
	REPLAY(a_broken_lease_removes_the_probes_before_the_writer_goes_on),
	REPLAY(stopping_delivers_what_is_left_and_releases_everything),
	REPLAY(gctrace_says_that_it_is_tracing_once_every_process_is_measured),
	REPLAY(a_pause_before_the_first_cpu_reading_is_in_both_cpu_times))
