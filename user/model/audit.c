#include "model/audit.h"

#include <sys/param.h>

#define SHORTFALLS_TO_DIFFER 2
/* A count also falls behind the probes', once, when a runtime is shut down and
 * started again in the same process. Probes that count twice go on doing so. */
#define EXCESSES_TO_DIFFER 4
/* A runtime may free its counter before it exits. A rise this large since the
 * last reading is then other data, in the same memory. */
#define MAX_RISE_AT_EXIT 1000000

/* Snapshots put a process's counters in the row of one of its generations. */
static int64_t untimed_in(const struct period *period)
{
	int64_t untimed = counter_value(&period->sampled, &counter_untimed);

	VECTOR_FOREACH(stats, &period->generations)
		add_if_known(&untimed,
			     counter_value(&stats->counters, &counter_untimed));
	return untimed;
}

static int64_t gap_of(const struct process *process)
{
	return MAX(
		counter_value(&process->run.sampled, &counter_audit_gap),
		counter_value(&process->interval.sampled, &counter_audit_gap));
}

struct audit_result audit_result_of(const struct process *process)
{
	int64_t gap = gap_of(process), untimed = 0;

	add_if_known(&untimed, untimed_in(&process->run));
	add_if_known(&untimed, untimed_in(&process->interval));
	return (struct audit_result){
		.verdict = gap < 0 ? NOT_AUDITED :
			   gap	   ? AUDIT_DIFFERS :
				     AUDIT_AGREES,
		.gap = MAX(gap, 0),
		.untimed = untimed,
	};
}

bool audit_differs(const struct process *process)
{
	return gap_of(process) > 0;
}

const char *audit_verdict_name(const struct process *process)
{
	static const char *const names[] = {
		[AUDIT_AGREES] = "agrees", [AUDIT_DIFFERS] = "differs"
	};

	return names[audit_result_of(process).verdict];
}

struct audit audit_new(int64_t own_at_start)
{
	return (struct audit){ .own_at_start = own_at_start,
			       .last.own = UNKNOWN };
}

static bool has_reading(const struct audit *audit)
{
	return audit->last.own != UNKNOWN;
}

void audit_expect_all(struct audit *audit, int64_t slack)
{
	if (has_reading(audit) || audit->own_at_start == UNKNOWN)
		return;
	audit->has_range = audit->offset_is_settled = true;
	audit->likely_offset = audit->own_at_start;
	audit->lowest_offset = audit->own_at_start - slack;
	audit->highest_offset = audit->own_at_start + slack;
}

void audit_await_file(struct audit *audit)
{
	audit->awaits_file = true;
}

bool audit_is_in_doubt(const struct audit *audit)
{
	return audit->shortfalls && audit->shortfalls < SHORTFALLS_TO_DIFFER;
}

static int64_t lowest_offset_by(const struct audit_reading *reading)
{
	return reading->own - reading->probed_after - reading->slack;
}

static int64_t highest_offset_by(const struct audit_reading *reading)
{
	return reading->own - reading->probed_before + reading->slack;
}

static int64_t likely_offset_by(const struct audit_reading *reading)
{
	return reading->own - reading->probed_after;
}

static void start_afresh(struct audit *audit,
			 const struct audit_reading *reading)
{
	audit->has_range = true;
	audit->lowest_offset = lowest_offset_by(reading);
	audit->highest_offset = highest_offset_by(reading);
	audit->likely_offset = likely_offset_by(reading);
	audit->shortfalls = 0;
}

static void note_shortfall(struct audit *audit,
			   const struct audit_reading *reading)
{
	audit->excesses = 0;
	if (++audit->shortfalls >= SHORTFALLS_TO_DIFFER)
		audit->gap = MAX(audit->gap, MAX(likely_offset_by(reading) -
							 audit->likely_offset,
						 1));
}

static void note_excess(struct audit *audit,
			const struct audit_reading *reading)
{
	bool is_explained = !has_reading(audit) || reading->is_partial ||
			    reading->scope != audit->last.scope ||
			    reading->own < audit->last.own;

	audit->excesses = is_explained ? 0 : audit->excesses + 1;
	if (audit->excesses >= EXCESSES_TO_DIFFER)
		audit->gap += audit->lowest_offset - highest_offset_by(reading);
	start_afresh(audit, reading);
}

static void note_agreement(struct audit *audit,
			   const struct audit_reading *reading)
{
	audit->lowest_offset =
		MAX(audit->lowest_offset, lowest_offset_by(reading));
	audit->highest_offset =
		MIN(audit->highest_offset, highest_offset_by(reading));
	if (reading->at_rest && !audit->offset_is_settled)
		audit->likely_offset = likely_offset_by(reading);
	audit->shortfalls = 0;
	if (reading->own != audit->last.own)
		audit->excesses = 0;
}

static void compare(struct audit *audit, const struct audit_reading *reading)
{
	if (!audit->has_range ||
	    (has_reading(audit) &&
	     (reading->sources != audit->last.sources || audit->awaits_file)))
		start_afresh(audit, reading);
	else if (lowest_offset_by(reading) > audit->highest_offset)
		note_shortfall(audit, reading);
	else if (highest_offset_by(reading) < audit->lowest_offset)
		note_excess(audit, reading);
	else
		note_agreement(audit, reading);
}

static void report(counter_list *sample, const struct counter_def *def,
		   int64_t value)
{
	counters_add(sample, &(struct counter){ def, value }, 1);
}

/* In a process whose start was seen, the offset is what the probes came too
 * late for. */
static void settle_offset(struct audit *audit, counter_list *sample)
{
	if (!audit->offset_is_settled && audit->own_at_start != UNKNOWN &&
	    audit->likely_offset > audit->own_at_start)
		report(sample, &counter_untimed,
		       audit->likely_offset - audit->own_at_start);
	audit->offset_is_settled = true;
}

void audit_add(struct audit *audit, const struct audit_reading *reading,
	       counter_list *sample)
{
	int64_t earlier =
		has_reading(audit) ? audit->last.own : audit->own_at_start;
	int64_t rise = earlier == UNKNOWN ? 0 : MAX(reading->own - earlier, 0);
	int64_t earlier_gap = audit->gap, earlier_offset = audit->likely_offset;
	bool has_new_file =
		has_reading(audit) && audit->offset_is_settled &&
		(reading->sources > audit->last.sources || audit->awaits_file);

	compare(audit, reading);
	/* A plugin or a library can collect before it has its probes. */
	if (has_new_file && audit->likely_offset > earlier_offset)
		report(sample, &counter_untimed,
		       audit->likely_offset - earlier_offset);
	if (rise || !has_reading(audit) || audit->gap != earlier_gap) {
		report(sample, &counter_runtime_collections, rise);
		report(sample, &counter_audit_gap, audit->gap);
	}
	if (reading->at_rest && !audit->awaits_file)
		settle_offset(audit, sample);
	audit->awaits_file = false;
	audit->last = *reading;
}

void audit_end(struct audit *audit, int64_t own_at_exit, int64_t probed,
	       int64_t slack, counter_list *sample)
{
	int64_t earlier =
		has_reading(audit) ? audit->last.own : audit->own_at_start;
	struct audit_reading last = { .own = own_at_exit,
				      .probed_before = probed,
				      .probed_after = probed,
				      .slack = slack,
				      .at_rest = true,
				      .scope = audit->last.scope,
				      .sources = audit->last.sources };

	if (earlier != UNKNOWN && own_at_exit >= earlier &&
	    own_at_exit - earlier <= MAX_RISE_AT_EXIT) {
		/* No later reading could close a gap that is there now. */
		audit->shortfalls = SHORTFALLS_TO_DIFFER;
		audit_add(audit, &last, sample);
	}
	if (has_reading(audit))
		settle_offset(audit, sample);
}
