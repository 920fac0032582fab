/* Whether a run keeps to a limit. A limit holds only if that is certain. */
#pragma once

#include "model/process.h"

enum budget_figure {
	BUDGET_PAUSE, /* In nanoseconds, like the next. */
	BUDGET_P99,
	BUDGET_PAUSED, /* In percent, like the next. */
	BUDGET_GC_CPU,
	BUDGET_FIGURES
};

enum budget_outcome {
	BUDGET_HOLDS,
	BUDGET_EXCEEDED,
	BUDGET_UNKNOWN,
	BUDGET_OUTCOMES
};

struct budget_result {
	enum budget_outcome outcome;
	double value;
	bool is_upper_bound;
	const char *why_unknown; /* A clause that ends with the remedy. */
};

struct budget_result budget_judge(const struct process *process,
				  enum budget_figure figure, double limit);
