/* One file's probes in one process. Private to process_probes.c and
 * attempt.c. */
#pragma once

#include "trace/instances/attachment.h"
#include "trace/instances/placement.h"

struct process_probe {
	struct subject *subject; /* NULL once it is no longer wanted. */
	struct file *file;
	struct mapping_record mapping;
	struct attachment *attachment; /* Its own, an ancestor's, or NULL. */
	bool has_started;
	bool has_breakpoints; /* From its parent, but no probes behind them. */
	bool waits_while_young; /* As a fork. */
	const char *why_late;	/* Why it did not inherit them, or NULL. */
	enum placement_result result; /* Of the last attempt. */
	char *obstacle;
	bool renewal_failed;
	bool is_surplus; /* Its file had too many processes already. */

	bool attempting; /* A worker has it. */
	bool hung;
	bool ask_again; /* The attempt in progress may have come too early. */
	struct event *retry;
};

/* process_probes.c */
/* Takes over a use of the attachment, which may be NULL. */
void process_probe_set_attachment(struct process_probe *probe,
				  struct attachment *attachment);
void process_probe_free(struct process_probe *probe);

/* attempt.c */
/* Places the probes, or renews them if there are some. */
void attempt_begin(struct process_probe *probe);
/* For deferred probes that could not be put in place. */
void attempt_give_up_attachment(struct process_probe *probe);
void attempt_cancel_retry(struct process_probe *probe);
