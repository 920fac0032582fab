#include "output/text/audit_note.h"

#include <inttypes.h>

void audit_note_add(struct text *text, const struct process *process)
{
	struct audit_result audit = audit_result_of(process);

	if (process->has_written_times)
		return;
	if (process_is_sampled(process) && audit.verdict != AUDIT_DIFFERS)
		text_add(text, "Sampled: the times are estimates, and only the "
			       "long pauses are counted. Collections are the "
			       "runtime's own count, if it keeps one.");
	else if (audit.verdict == NOT_AUDITED)
		text_add(text, "Not audited against the runtime's own count.");
	else if (audit.verdict == AUDIT_AGREES)
		text_add(text,
			 "The audit agrees with the runtime's own count.");
	else
		text_addf(text,
			  "The audit differs: the probes and the runtime's own "
			  "count are %" PRId64 " collection%s apart, so these "
			  "figures are wrong.",
			  audit.gap, plural((uint64_t)audit.gap));
	if (audit.untimed)
		text_addf(text,
			  " Untimed: %" PRId64 " collection%s from before its "
			  "probes were placed.",
			  audit.untimed, plural((uint64_t)audit.untimed));
}

void audit_note_add_count(struct text *text, int64_t differing)
{
	if (differing)
		text_addf(text, ", audit differs for %" PRId64, differing);
}

void audit_note_add_sampled(struct text *text, int64_t sampled)
{
	if (sampled)
		text_addf(text, ", %" PRId64 " sampled", sampled);
}
