/* Runtimes whose probes are hit tens of thousands of times a second. Everyone
 * who maps a probed file pays for the trap, so these are probed in each traced
 * process alone, and their cost is watched. */
#include <time.h>

#include "base/clock.h"
#include "trace/processes/process_table.h"

/* The trap and the handler; `make bench` measures it. */
#define COST_OF_A_HIT 2500
#define TOLERATED_PERCENT 2
#define CPU_TO_JUDGE_BY (200 * MILLISECOND)
#define WARNINGS_PER_FILE 3

enum pin_state {
	PIN_PLACING,
	PIN_PLACED,
	PIN_FAILED
};

/* One file's probes in one process. */
struct pin {
	struct job job;
	struct targets *targets;
	struct target *target; /* NULL once it is no longer wanted. */
	struct file *file;
	struct probe_scope scope;
	enum pin_state state;
	struct probes probes;
	bool failed; /* The worker's verdict. */
	struct problem problem;
};

static struct pin *pin_of(struct job *job)
{
	return CONTAINER_OF(job, struct pin, job);
}

static void run_removal(struct job *job)
{
	probes_detach(&pin_of(job)->probes);
}

static void removed(struct job *job)
{
	struct pin *pin = pin_of(job);

	pin->targets->pin_count--;
	files_unpin(pin->targets->files, pin->file);
	free(pin);
}

static void begin_removal(struct pin *pin)
{
	pin->job = (struct job){ .owner = OWNER_TRACER,
				 .run = run_removal,
				 .done = removed };
	workers_submit(pin->targets->workers, &pin->job);
}

static void run_placement(struct job *job)
{
	struct pin *pin = pin_of(job);

	pin->failed = files_probe_in(pin->targets->files, pin->file,
				     &pin->scope, &pin->probes, &pin->problem);
}

static void placed(struct job *job)
{
	struct pin *pin = pin_of(job);
	struct targets *targets = pin->targets;

	/* A failure may only mean that the process has gone. */
	targets->catch_up(targets);
	pin->state = pin->failed ? PIN_FAILED : PIN_PLACED;
	if (pin->target)
		watch_update(targets, pin->target);
	else
		begin_removal(pin);
}

static const char *obstacle_to_pinning(const struct targets *targets,
				       const struct target *target)
{
	if (target->first_thread_gone)
		return "its first thread has exited, and the kernel cannot "
		       "probe such a process alone; restart it";
	if (targets->pin_count >= MOST_PINS)
		return "the limit of " STRINGIFY(
			MOST_PINS) " processes with "
				   "probes of their own is reached; narrow the "
				   "run with -p, "
				   "--match or --cgroup";
	return NULL;
}

static struct pin *find_pin(const struct target *target,
			    const struct file *file)
{
	VECTOR_FOREACH(pin, &target->pins)
		if ((*pin)->file == file)
			return *pin;
	return NULL;
}

static void begin_placement(struct targets *targets, struct target *target,
			    struct file *file)
{
	struct pin *pin = xcalloc(1, sizeof(*pin));

	*pin = (struct pin){
		.job = { .owner = target->uid,
			 .run = run_placement,
			 .done = placed },
		.targets = targets,
		.target = target,
		.file = file_pin(file),
		.scope = { (uint32_t)file->slot, target->key.pid,
			   target->key.exec },
	};
	targets->pin_count++;
	VECTOR_PUSH(&target->pins, pin);
	workers_submit(targets->workers, &pin->job);
}

bool hot_ensure_probes(struct targets *targets, struct target *target,
		       struct file *file, const char **obstacle)
{
	const struct pin *pin = find_pin(target, file);

	*obstacle = NULL;
	if (pin && pin->state == PIN_FAILED)
		*obstacle = pin->problem.text;
	if (pin)
		return pin->state == PIN_PLACED;
	*obstacle = obstacle_to_pinning(targets, target);
	if (!*obstacle && !target->ended && !targets->stopping)
		begin_placement(targets, target, file);
	return false;
}

bool hot_is_placing(const struct target *target)
{
	VECTOR_FOREACH(pin, &target->pins)
		if ((*pin)->state == PIN_PLACING)
			return true;
	return false;
}

void hot_remove_stale_probes(struct target *target)
{
	for (size_t i = target->pins.count; i-- > 0;) {
		struct pin *pin = target->pins.items[i];

		if (!target->ended && pin->file->state == FILE_ATTACHED)
			continue;
		target->pins.items[i] =
			target->pins.items[--target->pins.count];
		pin->target = NULL;
		if (pin->state != PIN_PLACING)
			begin_removal(pin);
	}
}

/* The kernel answers this without any lock of the target's. */
static int64_t cpu_time_of(uint32_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)pid, &clock) ||
	    clock_gettime(clock, &used))
		return UNKNOWN;
	return used.tv_sec * SECOND + used.tv_nsec;
}

void hot_watch_cost(struct observation *observation, uint64_t hits)
{
	struct cost_mark *mark = &observation->cost;
	uint32_t pid = observation->key.process.pid;
	int64_t cpu_ns, percent;

	if (mark->warned || observation->ended ||
	    !runtimes[observation->key.runtime]->hot)
		return;
	cpu_ns = cpu_time_of(pid);
	if (cpu_ns == UNKNOWN ||
	    (mark->cpu_ns && cpu_ns - mark->cpu_ns < CPU_TO_JUDGE_BY))
		return;
	percent = mark->cpu_ns ? (int64_t)(hits - mark->hits) * COST_OF_A_HIT *
					 100 / (cpu_ns - mark->cpu_ns) :
				 0;
	*mark = (struct cost_mark){ hits, cpu_ns,
				    percent >= TOLERATED_PERCENT };
	if (mark->warned &&
	    observation->file->cost_warnings++ < WARNINGS_PER_FILE)
		log_line("probes take about %d%% of the CPU time of pid %u; "
			 "keep the run short with -d%s",
			 percent < 100 ? (int)percent : 99, pid,
			 file_plan(observation->file)->deep ?
				 ", or leave out --deep" :
				 "");
}
