/* Two reports side by side, workload by workload. comparison.c matches them,
 * measures.c works out the figures and their noise, verdict.c judges them, and
 * text.c and json.c print them. */
#pragma once

#include "model/cost.h"
#include "model/report.h"
#include "output/text/terminal.h"

enum {
	BEFORE,
	AFTER,
	SIDES
};

/* One workload in one report. */
struct side {
	const struct pool *pool; /* NULL if that report lacks it. */
	struct stats stats;	 /* Over all generations. */
	struct gc_cost cost;
	int64_t observed_ns;
};

struct match {
	const char *runtime;
	struct side sides[SIDES];
	int64_t long_ns; /* Pauses from this length on are long. */
};

/* Two workloads that the user says are the same. */
struct pairing {
	const char *names[SIDES];
};

struct comparison_request {
	int64_t long_ns;
	VECTOR(struct pairing) pairings;
};

struct comparison {
	int64_t long_ns;
	VECTOR(struct match) matches; /* The longest pause first. */
};

/* Borrows from the reports. Fails if no workload is in both, or a pairing names
 * one that is not there. Free the comparison either way. */
int comparison_make(struct comparison *comparison,
		    const struct report reports[SIDES],
		    const struct comparison_request *request,
		    struct problem *problem);
void comparison_free(struct comparison *comparison);

bool match_is_whole(const struct match *match);
/* It paused on neither side. */
bool match_is_idle(const struct match *match);
/* Its workload's sum from before, or else from after. */
const struct process *match_subject(const struct match *match);

void comparison_add_text(struct text *text, const struct terminal *terminal,
			 const struct comparison *comparison);
void comparison_add_json(struct text *text,
			 const struct comparison *comparison);
