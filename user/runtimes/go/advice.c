/* Go: when GOGC or GOMEMLIMIT leaves the heap too little room, and when
 * GOMAXPROCS is far above the CPU quota. A cycle's cost depends on the live
 * heap alone, so twice the room halves the cost of marking. */
#include <math.h>
#include <sys/param.h>

#include "runtimes/advice/figures.h"
#include "runtimes/go/measure.h"

#define COSTLY_PERCENT 10
/* That gives about 100 samples. */
#define LEAST_CPU_NS (2 * SECOND)
#define MIN_CYCLES 5

#define USUAL_GOGC 100
/* Four times the room is advised unless that takes more memory than this. */
#define MODEST_BYTES (1024.0 * MIB)
/* GOMEMLIMIT also covers stacks and the runtime's own tables. */
#define RUNTIMES_OWN_BYTES (10.0 * MIB)
#define HEAPS_SHARE_OF_LIMIT 0.85
#define LIMITS_SHARE_OF_CGROUP 0.9
#define LEAST_LIMIT_TO_TRY (64.0 * MIB)

/* From 1.25 Go itself chooses no fewer, however small the quota. */
#define FEWEST_PROCS 2
#define NOTICEABLE_PERCENT 5
#define BUSY_SHARE_OF_QUOTA 0.25

struct pacing {
	double live;
	double gogc;  /* Infinite if it is off, like the next. */
	double limit; /* GOMEMLIMIT */
	double cycles;
	double share; /* Of the CPU, in percent. */
};

static double gc_share_of(const struct process *process)
{
	return cost_of(&process->run).process_cpu_ns >= LEAST_CPU_NS ?
		       gc_cpu_share(process) :
		       0;
}

/* The size at which that GOGC would have a cycle end. */
static double goal_at(const struct pacing *pacing, double gogc)
{
	return isinf(gogc) ? gogc :
			     MAX(pacing->live * (1 + gogc / 100),
				 GO_LEAST_HEAP_GOAL * gogc / 100);
}

/* The least GOMEMLIMIT under which the heap can reach that size. */
static double limit_for(double heap)
{
	return (heap + RUNTIMES_OWN_BYTES) / HEAPS_SHARE_OF_LIMIT;
}

static double growth_at(const struct pacing *pacing, double gogc)
{
	return goal_at(pacing, gogc) - goal_at(pacing, pacing->gogc);
}

/* False unless it is known, and GC is costly because of the heap's growth. */
static bool find_pacing(const struct process *process, struct pacing *pacing)
{
	int64_t gogc = setting_of(process, &go_gogc);
	int64_t limit = setting_of(process, &go_memory_limit);
	double forced = tally_causes(process, NULL, "explicit").collections;

	*pacing = (struct pacing){
		.live = known(cost_of(&process->run).heap_bytes),
		.gogc = gogc >= GOGC_OFF ? INFINITY : known(gogc),
		.limit = limit == GOMEMLIMIT_OFF ? INFINITY : known(limit),
		.cycles = tally_generation(process, NULL).collections,
		.share = gc_share_of(process),
	};
	return gogc != UNKNOWN && limit != UNKNOWN && pacing->live > 0 &&
	       pacing->share >= COSTLY_PERCENT &&
	       pacing->cycles >= MIN_CYCLES && 2 * forced < pacing->cycles;
}

static struct remedy cost_in_words(const struct process *process,
				   const struct pacing *pacing)
{
	return remedy_of("GC took about %.0f%% of its CPU, in %.1f cycles a "
			 "second.",
			 pacing->share, per_second(process, pacing->cycles));
}

/* The clause that ends a remedy, if the cgroup stands in its way. */
static struct remedy lack_of_memory(const struct process *process,
				    double growth)
{
	double spare = spare_memory(process);

	if (growth <= spare)
		return remedy_of("%s", "");
	return remedy_of(
		" Its cgroup has only %s to spare, so raise that limit "
		"first.",
		bytes_label(spare).text);
}

static void advise_on_limit(const struct process *process,
			    const struct pacing *pacing, advice_list *list)
{
	/* A little beyond its goal, GOGC sets the pace. */
	double enough = limit_for(isinf(pacing->gogc) ?
					  3 * pacing->live :
					  1.1 * goal_at(pacing, pacing->gogc));
	double mib = ceil(
		MAX(MAX(enough, 2 * pacing->limit), LEAST_LIMIT_TO_TRY) / MIB);
	double growth = mib * MIB - pacing->limit;

	advice_add(list, "go-memory-limit",
		   remedy_of("Start it with GOMEMLIMIT=%.0fMiB, or keep less "
			     "data. The process may grow by up to %s.%s",
			     mib, bytes_label(growth).text,
			     lack_of_memory(process, growth).text)
			   .text,
		   "%s Its GOMEMLIMIT of %s sets that pace, with %s live.",
		   cost_in_words(process, pacing).text,
		   bytes_label(pacing->limit).text,
		   bytes_label(pacing->live).text);
}

static double gogc_to_try(const struct process *process,
			  const struct pacing *pacing)
{
	double bold = MAX(4 * pacing->gogc, USUAL_GOGC);

	return growth_at(pacing, bold) <=
			       MIN(spare_memory(process), MODEST_BYTES) ?
		       bold :
		       MAX(2 * pacing->gogc, 1);
}

/* The clause on GOMEMLIMIT that goes with a higher GOGC, if any. */
static struct remedy limit_to_match(const struct process *process,
				    const struct pacing *pacing, double gogc)
{
	double needed = limit_for(goal_at(pacing, gogc));
	double allowed = LIMITS_SHARE_OF_CGROUP *
			 known(setting_of(process, &setting_cgroup_memory));

	if (needed > pacing->limit)
		return remedy_of(" For that it also needs GOMEMLIMIT=%.0fMiB.",
				 ceil(needed / MIB));
	if (isinf(pacing->limit) && allowed >= needed)
		return remedy_of(" Add GOMEMLIMIT=%.0fMiB, so that it collects "
				 "sooner near its cgroup's limit.",
				 floor(allowed / MIB));
	return remedy_of("%s", "");
}

static void advise_on_gogc(const struct process *process,
			   const struct pacing *pacing, advice_list *list)
{
	double gogc = gogc_to_try(process, pacing);
	double growth = growth_at(pacing, gogc);

	advice_add(
		list, "go-gogc",
		remedy_of("Start it with GOGC=%.0f. Between cycles its heap "
			  "will then reach about %s, which is %s more.%s%s",
			  gogc, bytes_label(goal_at(pacing, gogc)).text,
			  bytes_label(growth).text,
			  limit_to_match(process, pacing, gogc).text,
			  lack_of_memory(process, growth).text)
			.text,
		"%s With %s live, GOGC=%.0f lets the heap grow by only %s "
		"from one to the next.",
		cost_in_words(process, pacing).text,
		bytes_label(pacing->live).text, pacing->gogc,
		bytes_label(goal_at(pacing, pacing->gogc) - pacing->live).text);
}

static void advise_on_room(const struct process *process, advice_list *list)
{
	struct pacing pacing;

	if (!find_pacing(process, &pacing))
		return;
	if (limit_for(goal_at(&pacing, pacing.gogc)) > pacing.limit)
		advise_on_limit(process, &pacing, list);
	else if (!isinf(pacing.gogc))
		advise_on_gogc(process, &pacing, list);
}

/* The collector runs a worker on every idle P, so it uses up a quota in a
 * fraction of each period, and the whole process waits out the rest. */
static void advise_on_procs(const struct process *process, advice_list *list)
{
	double quota = cpu_quota(process);
	double procs = known(setting_of(process, &go_maxprocs));
	double used = ratio(known(cost_of(&process->run).process_cpu_ns),
			    known(process->run.observed_ns));

	if (procs < 2 * MAX(ceil(quota), FEWEST_PROCS) ||
	    used < BUSY_SHARE_OF_QUOTA * quota ||
	    gc_cpu_share(process) < NOTICEABLE_PERCENT)
		return;
	advice_add(list, "go-maxprocs",
		   remedy_of("Start it with GOMAXPROCS=%.0f, which costs no "
			     "memory. From Go 1.25 the default follows the "
			     "quota, unless go.mod names an older Go.",
			     ceil(quota))
			   .text,
		   "GOMAXPROCS is %.0f, but its cgroup allows %.3g CPUs, of "
		   "which it used %.0f%%. The collector runs on all those "
		   "threads at once, which uses up the quota and holds up the "
		   "whole process.",
		   procs, quota, 100 * MIN(used / quota, 1));
}

void go_advise(const struct process *process, advice_list *list)
{
	advise_on_room(process, list);
	advise_on_procs(process, list);
}
