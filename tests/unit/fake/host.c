#include "host.h"

#include "../unit.h"
#include "base/clock.h"
#include "hooks.h"
#include "loop.h"

struct host host;

/* Each action takes a moment, so that no two have the same time. */
static struct host_process *acting(int pid)
{
	assert_true(host.processes[pid].runs);
	loop_skip(MICROSECOND);
	return &host.processes[pid];
}

void host_boot(int pid, enum program program)
{
	assert_false(host.processes[pid].runs);
	loop_skip(MICROSECOND);
	host.processes[pid] = (struct host_process){
		.runs = true,
		.key = { .pid = PID_BASE + pid, .start = clock_monotonic() },
		.program = program,
	};
}

void host_fork(int parent, int child)
{
	const struct host_process *forking = acting(parent);
	struct host_process *forked = &host.processes[child];

	host_boot(child, forking->program);
	forked->key.exec = forking->key.exec;
	forked->parent = forking->key.pid;
	bpf_on_fork(forking, forked, probes_pass_on(forking, forked));
}

static struct host_process *leaving_its_program(int pid)
{
	struct host_process *process = acting(pid);

	if (process->in_pause)
		bpf_abandon_pause(process);
	process->in_pause = false;
	return process;
}

void host_exec(int pid, enum program program)
{
	struct host_process *process = leaving_its_program(pid);

	process->key.exec++;
	process->program = program;
	bpf_on_exec(process);
}

void host_exit(int pid)
{
	struct host_process *process = leaving_its_program(pid);

	process->runs = false;
	for (size_t i = 0; i < MAX_PIDS; i++)
		if (host.processes[i].parent == process->key.pid)
			host.processes[i].parent = 0;
	bpf_on_exit(process);
}

bool host_begin_pause(int pid)
{
	struct host_process *process = acting(pid);
	int slot = probes_slot_hit_by(process);

	process->in_pause = slot >= 0 && bpf_begin_pause(process, slot);
	return process->in_pause;
}

bool host_pause(int pid, uint8_t generation, int64_t ns)
{
	struct host_process *process = &host.processes[pid];
	bool seen = host_begin_pause(pid);

	loop_skip(ns);
	process->cpu_ns += ns;
	if (seen)
		bpf_end_pause(process, generation);
	process->in_pause = false;
	return seen;
}

const struct host_process *host_find(uint32_t seen_pid)
{
	uint32_t pid = seen_pid - PID_BASE;

	return pid < MAX_PIDS && host.processes[pid].runs ?
		       &host.processes[pid] :
		       NULL;
}

bool host_runs(const struct process_key *key)
{
	const struct host_process *process = host_find(key->pid);

	return process && !memcmp(&process->key, key, sizeof(*key));
}
