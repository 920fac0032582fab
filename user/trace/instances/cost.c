/* What the probes cost their targets. At each hit the kernel searches all the
 * processes that have probes in that file, so the cost grows with their number.
 * docs/performance.md has the measurements behind these figures. */
#include "base/clock.h"
#include "trace/instances/subject.h"

#define TRAP_NS 900
#define HOT_HANDLER_NS 1600
#define NS_PER_LINKED_PROCESS 50
#define NS_PER_JOINED_PROCESS 7

#define TOLERATED_FACTOR 3
#define TOLERATED_PERCENT 2
#define CPU_TO_JUDGE_BY (200 * MILLISECOND)
#define WARNINGS_PER_FILE 3
#define QUICKLY_REMOVED 750

static int64_t trap_ns(struct file *file)
{
	const struct file_notes *notes = file_notes(file);

	return TRAP_NS + (int64_t)notes->linked * NS_PER_LINKED_PROCESS +
	       (int64_t)notes->joined * NS_PER_JOINED_PROCESS;
}

void cost_watch_crowd(struct instance_table *table, struct file *file)
{
	const struct file_notes *notes = file_notes(file);

	if (table->told_of_crowd || !table->live_since ||
	    trap_ns(file) <= (int64_t)TOLERATED_FACTOR * TRAP_NS ||
	    !plan_suits_file_probes(file_plan(file)))
		return;
	table->told_of_crowd = true;
	log_line("with %d traced processes of %s, a probe costs over %d times "
		 "as much as with one; narrow the run, or see --probe-files",
		 notes->linked + notes->joined, file_path(file),
		 TOLERATED_FACTOR);
}

/* For each process that leaves, the kernel visits all that remain. */
void cost_tell_of_removal(const struct instance_table *table)
{
	if (table->attachments > QUICKLY_REMOVED)
		log_line(
			"removing the probes of %d processes, which can take a "
			"minute or more",
			table->attachments);
}

void cost_watch(struct instance *instance, uint64_t hits)
{
	struct cost_mark *mark = &instance->cost;
	uint32_t pid = instance->key.process.pid;
	int64_t cpu_ns, hits_ns, percent;

	if (mark->warned || instance->ended ||
	    !runtimes[instance->key.runtime]->hot)
		return;
	cpu_ns = kernel_cpu_time(pid);
	if (cpu_ns == UNKNOWN ||
	    (mark->cpu_ns && cpu_ns - mark->cpu_ns < CPU_TO_JUDGE_BY))
		return;
	hits_ns = (int64_t)(hits - mark->hits) *
		  (trap_ns(instance->file) + HOT_HANDLER_NS);
	percent = mark->cpu_ns ? hits_ns * 100 / (cpu_ns - mark->cpu_ns) : 0;
	*mark = (struct cost_mark){ hits, cpu_ns,
				    percent >= TOLERATED_PERCENT };
	if (mark->warned &&
	    file_notes(instance->file)->cost_warnings++ < WARNINGS_PER_FILE)
		log_line("probes take about %d%% of the CPU time of pid %u; "
			 "keep the run short with -d%s",
			 percent < 100 ? (int)percent : 99, pid,
			 file_plan(instance->file)->deep ?
				 ", or leave out --deep" :
				 "");
}
