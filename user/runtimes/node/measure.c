/* The heap, and the CPU time of V8's helpers, as the handlers saw them. */
#include "runtimes/node/node.h"

const struct counter_def node_thread_cpu = {
	.name = "thread_cpu_ns",
	.label = "thread_cpu",
	.unit = UNIT_NS,
	.has_own_wording = true,
	.help = "The CPU time of the paused thread, without its helpers'",
};
const struct counter_def node_semi_space = SETTING(
	"max-semi-space-size", "max_semi_space_bytes", .unit = UNIT_BYTES,
	.help = "The most that the main thread's semi-space may hold");
const struct counter_def node_old_space =
	SETTING("max-old-space-size", "max_old_space_bytes", .unit = UNIT_BYTES,
		.help = "The most that the main thread's old space may hold");

static void add_if_seen(counter_list *sample, const struct counter_def *def,
			uint64_t bytes)
{
	if (bytes)
		sample_add(sample, def, (int64_t)bytes);
}

void node_note_state(const void *state, void *memo, counter_list *sample)
{
	const struct node_process *process = state;
	struct node_process *reported = memo;

	add_if_seen(sample, &counter_allocated,
		    process->allocated - reported->allocated);
	add_if_seen(sample, &counter_gc_cpu_est,
		    process->helpers_ns - reported->helpers_ns);
	*reported = *process;
	add_if_seen(sample, &counter_heap_bytes, process->after_mark_compact);
	add_if_seen(sample, &counter_heap_limit, process->old_space_limit);
	add_if_seen(sample, &node_old_space, process->old_space_limit);
	add_if_seen(sample, &node_semi_space, process->semi_space_limit);
}
