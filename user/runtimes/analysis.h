/* From a file's bytes to a plan, or to the reason why there is none. */
#pragma once

#include "runtimes/runtime.h"

enum verdict {
	VERDICT_NO_RUNTIME,
	VERDICT_REFUSED,     /* It holds a runtime that cannot be traced. */
	VERDICT_UNTRACEABLE, /* It is one of those in untraceable.h. */
	VERDICT_ACCEPTED,
	VERDICT_FAILED, /* The analysis itself did not finish. */
	VERDICT_COUNT,
};

struct analysis_request {
	uint32_t runtimes; /* A bit for each that is wanted. */
	uint32_t method;
	uint32_t deep;
	uint32_t garbage;
	uint32_t sample_hot; /* Prefer samples to probes that are hot. */
	/* The plan is only to be shown, so it may be for another machine. */
	uint32_t any_architecture;
	/* A file whose heap cannot be counted is refused. */
	uint32_t for_census;
};

struct analysis {
	uint32_t verdict;
	uint32_t untraceable; /* With that verdict, its place in their table. */
	/* Why not, with the remedy. For an accepted file, its limits, if
	 * any. */
	struct problem reason;
	struct plan plan; /* Of a refused file, only runtime and version. */
};

void analyse(void *bytes, size_t size, const struct analysis_request *request,
	     struct analysis *analysis);

/* The name of the runtime, or of the untraceable kind, that it found; or NULL.
 */
const char *analysis_runtime_name(const struct analysis *analysis);

/* For an accepted plan of any method. */
bool plan_can_be_sampled(const struct plan *plan);

/* For a result from a process that the file may have subverted. */
bool analysis_is_well_formed(const struct analysis *analysis,
			     uint64_t file_size);
