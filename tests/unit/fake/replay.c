#include "replay.h"

#include <glob.h>
#include <inttypes.h>

#include "hooks.h"
#include "model/cost.h"
#include "model/process.h"
#include "trace/tracer.h"

static struct replay {
	struct tracer_options options;
	struct tracer *tracer;
	size_t descriptors_before; /* Of the tracer's start. */
	delivered_list delivered;
	struct text events;
	struct text taken;
	struct text log;
} replay;

static size_t open_descriptors(void)
{
	glob_t found;
	size_t count;

	assert_int_equal(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found), 0);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

/* An instance's first event must be its attach. */
static struct delivered *instance_of(const struct gc_event *event)
{
	struct process *process = event->process;
	bool is_early = !strstr(replay_log(), "gctrace: tracing");

	VECTOR_FOREACH(instance, &replay.delivered)
		if (instance->process == process)
			return instance;
	assert_int_equal(event->kind, EVENT_ATTACH);
	VECTOR_PUSH(
		&replay.delivered,
		((struct delivered){ .process = process,
				     .pid = process->pid - PID_BASE,
				     .started = process->started,
				     .runtime = process->runtime,
				     .exec = UNKNOWN,
				     .was_before_tracing_line = is_early }));
	return &replay.delivered.items[replay.delivered.count - 1];
}

static void write_down(const struct delivered *instance,
		       const struct gc_event *event)
{
	const char *command = event->process->command;
	struct text *line = &replay.events;

	text_addf(line, "%s %c", gc_event_name(event->kind),
		  (char)('A' + (instance - replay.delivered.items) % 26));
	if (event->kind == EVENT_ATTACH)
		text_addf(line, ": pid %d, %s, \"%s\"", instance->pid,
			  instance->runtime, command ? command : "");
	else if (event->kind != EVENT_DETACH)
		text_addf(line, ": gen %s, %" PRId64 " ms", event->generation,
			  event->total_ns / MILLISECOND);
	if (event->kind == EVENT_LOST)
		text_addf(line, " in %" PRId64 ", longest %" PRId64,
			  event->pauses, event->max_ns / MILLISECOND);
	text_add_char(line, '\n');
}

static void add_sample(struct delivered *instance, const struct gc_event *event)
{
	struct gc_cost cost =
		cost_of_counters(event->counters, event->counter_count);

	add_if_known(&instance->gc_cpu_ns, cost.gc_cpu_ns);
	add_if_known(&instance->process_cpu_ns, cost.process_cpu_ns);
}

static void on_event(void *context, const struct gc_event *event)
{
	struct delivered *instance = instance_of(event);

	(void)context;
	if (event->kind == EVENT_SAMPLE) {
		add_sample(instance, event);
		return;
	}
	write_down(instance, event);
	if (event->kind == EVENT_PAUSE) {
		if (instance->exec != UNKNOWN)
			assert_int_equal(event->collection, instance->exec);
		instance->exec = event->collection;
	}
	if (event->kind == EVENT_PAUSE || event->kind == EVENT_LOST) {
		instance->pauses += event->pauses;
		instance->total_ns += event->total_ns;
	}
	instance->unfinished += event->kind == EVENT_UNFINISHED;
	if (event->kind == EVENT_DETACH) {
		process_free(instance->process);
		instance->process = NULL;
	}
}

/* The tests go on after the root's exit, to see what is released. */
static void on_ended(void *context)
{
	(void)context;
}

static void on_log(void *context, const char *line, size_t length)
{
	text_add_bytes(context, line, length);
}

void replay_prepare(void)
{
	VECTOR_FREE(&replay.delivered);
	text_free(&replay.events);
	text_free(&replay.taken);
	text_free(&replay.log);
	log_set_writer(on_log, &replay.log);
	host = (struct host){ .forks_inherit_probes = true };
	loop_reset();
	probes_reset();
	programs_create();
}

void replay_start(struct replay_options options)
{
	struct tracer_listener listener = { .event = on_event,
					    .ended = on_ended };
	struct problem problem;

	replay.options = (struct tracer_options){
		.wanted.runtimes = ALL_RUNTIMES,
		.probe_files = options.probe_files,
	};
	if (options.root)
		VECTOR_PUSH(&replay.options.pids, PID_BASE + options.root);
	replay.descriptors_before = open_descriptors();
	replay.tracer = tracer_new(NULL, &replay.options, &problem);
	if (!replay.tracer || tracer_start(replay.tracer, &listener, &problem))
		fail_msg("%s", problem.text);
}

void replay_sync(void)
{
	tracer_sync(replay.tracer);
}

static void assert_nothing_traced(void)
{
	VECTOR_FOREACH(instance, &replay.delivered)
		assert_null(instance->process);
	assert_int_equal(probes_in_place(), 0);
	assert_int_equal(maps_live_plans(), 0);
	assert_int_equal(maps.instances.count, 0);
	for (size_t pid = 0; pid < MAX_PIDS; pid++)
		assert_int_equal(maps.selected[pid], 0);
}

/* The one descriptor that a running tracer keeps is its signalfd. */
void replay_assert_idle(void)
{
	assert_nothing_traced();
	assert_int_equal(open_descriptors(), replay.descriptors_before + 1);
}

void replay_stop(void)
{
	tracer_stop(replay.tracer);
	tracer_free(replay.tracer);
	assert_nothing_traced();
	loop_assert_released();
	assert_int_equal(open_descriptors(), replay.descriptors_before);
	VECTOR_FREE(&replay.options.pids);
	programs_destroy();
}

const delivered_list *replay_delivered(void)
{
	return &replay.delivered;
}

const char *replay_log(void)
{
	return text_string(&replay.log);
}

size_t replay_probes(void)
{
	return probes_in_place();
}

const char *replay_take_events(void)
{
	text_free(&replay.taken);
	replay.taken = replay.events;
	replay.events = (struct text){ 0 };
	return text_string(&replay.taken);
}
