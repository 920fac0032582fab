/* Replaces kernel/probes.c. It chooses between a link and a trace event as the
 * real one does, and fails the test if gctrace probes the wrong process. */
#include "trace/kernel/probes.h"

#include "../unit.h"
#include "hooks.h"
#include "runtimes/runtime.h"

struct probes {
	struct probe_traits traits;
	enum program program;
	uint32_t slot;
	bool armed; /* Deferred probes are not, until they are applied. */
	/* The owner, and the forks that inherited them. Empty for a file's. */
	VECTOR(struct process_key) holders;
};

struct prober {
	VECTOR(struct probes *) placed;
};

static struct prober the_prober;

struct prober *prober_new(const struct kernel *kernel, uint64_t run_id,
			  uint32_t idle_pid)
{
	(void)kernel;
	(void)run_id;
	(void)idle_pid;
	return &the_prober;
}

void prober_set_idle_pid(struct prober *prober, uint32_t idle_pid)
{
	(void)prober;
	(void)idle_pid;
}

void prober_preload(struct prober *prober, uint32_t runtime)
{
	(void)prober;
	(void)runtime;
}

void prober_free(struct prober *prober)
{
	assert_int_equal(prober->placed.count, 0);
	VECTOR_FREE(&prober->placed);
}

void probes_reset(void)
{
	the_prober = (struct prober){ 0 };
}

size_t probes_in_place(void)
{
	return the_prober.placed.count;
}

static bool has_trace_event(uint32_t slot)
{
	VECTOR_FOREACH(probes, &the_prober.placed)
		if ((*probes)->slot == slot && (*probes)->traits.by_trace_event)
			return true;
	return false;
}

static struct probe_traits traits_for(const struct probe_request *request)
{
	bool inherits = host.forks_inherit_probes;

	if (!request->tid || !runtimes[request->plan->runtime]->forks)
		return (struct probe_traits){ 0 };
	if (request->urgent && (!has_trace_event(request->slot) ||
				(request->has_breakpoints && inherits)))
		return (struct probe_traits){ .provisional = true };
	return (struct probe_traits){
		.by_trace_event = true,
		.inherited = inherits,
		.deferred = request->crowded && !request->replaces &&
			    !request->has_breakpoints,
		.why_not_inherited = inherits ? NULL : "this kernel is old",
	};
}

struct probes *probes_place(struct prober *prober,
			    const struct probe_request *request,
			    struct problem *problem)
{
	struct probes *probes = xcalloc(1, sizeof(*probes));

	(void)problem;
	probes->traits = traits_for(request);
	probes->program = program_behind(request->file_fd);
	probes->slot = request->slot;
	probes->armed = !probes->traits.deferred;
	assert_int_equal(request->plan->runtime,
			 program_runtime(probes->program));
	if (request->tid) {
		assert_true(host_runs(&request->process));
		assert_int_equal(host_find(request->tid)->program,
				 probes->program);
		VECTOR_PUSH(&probes->holders, request->process);
	}
	VECTOR_PUSH(&prober->placed, probes);
	return probes;
}

const struct probe_traits *probes_traits(const struct probes *probes)
{
	return &probes->traits;
}

int probes_apply(struct probes *const *all, size_t count,
		 struct problem *problem)
{
	(void)problem;
	for (size_t i = 0; i < count; i++)
		all[i]->armed = true;
	return 0;
}

void probes_remove(struct probes *probes)
{
	VECTOR_FOREACH(placed, &the_prober.placed) {
		if (*placed != probes)
			continue;
		*placed = the_prober.placed.items[--the_prober.placed.count];
		VECTOR_FREE(&probes->holders);
		free(probes);
		return;
	}
	fail_msg("probes were removed twice");
}

static bool reaches(const struct probes *probes,
		    const struct host_process *process)
{
	VECTOR_FOREACH(holder, &probes->holders)
		if (!memcmp(holder, &process->key, sizeof(*holder)))
			return true;
	return !probes->holders.count && probes->program == process->program;
}

bool probes_pass_on(const struct host_process *parent,
		    const struct host_process *child)
{
	bool any = false;

	VECTOR_FOREACH(probes, &the_prober.placed) {
		if (!(*probes)->traits.inherited || !reaches(*probes, parent))
			continue;
		VECTOR_PUSH(&(*probes)->holders, child->key);
		any = true;
	}
	return any;
}

int probes_slot_hit_by(const struct host_process *process)
{
	int slot = -1, links = 0;

	VECTOR_FOREACH(item, &the_prober.placed) {
		const struct probes *probes = *item;

		if (!probes->armed || !maps.plans[probes->slot].live ||
		    !reaches(probes, process))
			continue;
		slot = (int)probes->slot;
		links += !probes->traits.by_trace_event;
	}
	if (links > 1)
		fail_msg("%d links would each report the same pause", links);
	return slot;
}
