/* Does what process.bpf.c and pause.bpf.h do with the maps and rings. */
#include "../unit.h"
#include "base/clock.h"
#include "hooks.h"

static bool is_selected(const struct host_process *process)
{
	return maps.whole_host || kernel_is_selected(&maps, &process->key);
}

static void announce(enum record_kind kind, const struct host_process *process,
		     bool has_perf_events)
{
	const char *command =
		kind == RECORD_EXEC ? program_name(process->program) : "";
	struct lifecycle_record record = {
		.process = process->key,
		.time = clock_monotonic(),
		.parent = kind == RECORD_FORK ?
				  host_find(process->parent)->key :
				  (struct process_key){ 0 },
		.command_length = strlen(command),
		.has_perf_events = has_perf_events,
	};

	memcpy(record.command, command, record.command_length);
	if (!maps_send(kind, &record,
		       offsetof(struct lifecycle_record, command) +
			       record.command_length))
		maps.stats.lost_lifecycle++;
}

void bpf_on_fork(const struct host_process *parent,
		 const struct host_process *child, bool has_perf_events)
{
	if (!is_selected(parent))
		return;
	if (!maps.whole_host)
		kernel_select(&maps, &child->key, false);
	announce(RECORD_FORK, child, has_perf_events);
}

void bpf_on_exec(const struct host_process *process)
{
	if (is_selected(process))
		announce(RECORD_EXEC, process, false);
}

void bpf_on_exit(const struct host_process *process)
{
	if (!is_selected(process))
		return;
	kernel_deselect(&maps, &process->key);
	announce(RECORD_EXIT, process, false);
}

static struct instance_key key_of(const struct host_process *process)
{
	return (struct instance_key){ process->key,
				      program_runtime(process->program), 0 };
}

/* Returns NULL if there is no such instance. */
static struct instance_state *state_of(const struct host_process *process)
{
	struct instance_key key = key_of(process);
	struct map_entry *entry = maps_find_instance(&key);

	return entry ? &entry->state : NULL;
}

bool bpf_begin_pause(const struct host_process *process, int slot)
{
	struct map_entry fresh = { key_of(process),
				   { .first_hit = clock_monotonic(),
				     .plan = slot } };

	assert_int_equal(maps.plans[slot].runtime, fresh.key.runtime);
	if (!maps.running || !is_selected(process))
		return false;
	if (!state_of(process))
		VECTOR_PUSH(&maps.instances, fresh);
	state_of(process)->hits++;
	state_of(process)->open_since = clock_monotonic();
	return true;
}

/* The record's collection number is the process's exec count, so that a test
 * can tell which of the process's programs a pause came from. */
static bool send_pause(enum record_kind kind,
		       const struct host_process *process, uint8_t generation)
{
	struct instance_state *state = state_of(process);
	struct pause_record record = {
		.process = process->key,
		.start = state->open_since,
		.pause_ns = clock_monotonic() - (int64_t)state->open_since,
		.cpu_ns = clock_monotonic() - (int64_t)state->open_since,
		.collection = process->key.exec,
		.plan = probes_slot_hit_by(process) < 0 ?
				state->plan :
				probes_slot_hit_by(process),
		.runtime = program_runtime(process->program),
		.collections = 1,
		.generation = generation,
	};

	if (!maps_send(kind, &record, RECORD_BYTES(0)))
		return false;
	state->submitted++;
	state->open_since = 0;
	return true;
}

static void add_to_overflow(struct overflow_totals *totals, uint64_t ns)
{
	uint64_t tagged = maps.epoch << LONGEST_BITS | ns;

	if (tagged > totals->longest[maps.epoch % 2])
		totals->longest[maps.epoch % 2] = tagged;
	totals->total_ns += ns;
	totals->collections++;
	totals->pauses++;
}

void bpf_end_pause(const struct host_process *process, uint8_t generation)
{
	struct instance_state *state = state_of(process);

	if (!send_pause(RECORD_PAUSE, process, generation))
		add_to_overflow(&state->overflows[generation],
				clock_monotonic() - state->open_since);
	state->open_since = 0;
}

void bpf_abandon_pause(const struct host_process *process)
{
	if (maps.running && state_of(process))
		send_pause(RECORD_UNFINISHED, process, 0);
}
