/* Where V8 keeps the two states that samples read: the heap's, which tells of a
 * collection, and the isolate's, which also tells of incremental marking. */
#include <string.h>

#include "runtimes/node/node.h"

#define SET_STATE "_ZN2v88internal4Heap10SetGCStateE"
/* These two are in V8's API, so stripping leaves them. The first came with
 * Node.js 24, and does nothing while the heap is collecting. */
#define ON_INTERRUPT "_ZN2v87Isolate29HandleExternalMemoryInterruptEv"
#define NEW_OBJECT "_ZN2v86Object3NewEPNS_7IsolateE"

static int64_t state_accessed(const struct routine *routine,
			      const struct instruction *instruction)
{
	struct access field;

	return argument_field_access(routine, instruction, &field) &&
			       field.size == sizeof(uint32_t) ?
		       field.at :
		       0;
}

/* Each function of the API marks the isolate as busy while it runs. */
static int64_t state_written(const struct routine *routine,
			     const struct instruction *instruction)
{
	struct access field;

	return argument_field_access(routine, instruction, &field) &&
			       field.writes &&
			       (field.size == sizeof(uint16_t) ||
				field.size == sizeof(uint32_t)) ?
		       field.at :
		       0;
}

void node_find_states(struct binary *binary, struct node_count_layout *layout)
{
	uint64_t in_heap =
		node_only_offset(node_named(binary, SET_STATE), state_accessed);

	layout->gc_state =
		in_heap ? layout->heap + in_heap :
			  node_only_offset(routine_named(binary, ON_INTERRUPT),
					   state_accessed);
	layout->vm_state = node_only_offset(routine_named(binary, NEW_OBJECT),
					    state_written);
}

bool node_can_be_sampled(const struct plan *plan)
{
	const struct node_count_layout *layout =
		(const void *)plan->count_layout;

	return plan->has_count && layout->gc_state > layout->heap;
}

bool node_locate(const struct count_query *query, const struct own_count *count,
		 struct watch *watch)
{
	const struct node_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t isolate = count->source - layout->count - layout->heap;
	struct node_watch own = {
		.gc_state = isolate + layout->gc_state,
		.count = count->source,
		.vm_state = layout->vm_state ? isolate + layout->vm_state : 0,
	};

	WATCH_SET_OWN(watch, own);
	return count->source;
}
