/* Linked into a gctrace, this moves each plan's first site to the place that
 * MISPLACE_AT gives, as a locator with a fault would. */
#include <stdlib.h>

#include "trace/files/analyser.h"

__typeof__(analyser_ask) __real_analyser_ask, __wrap_analyser_ask;

void __wrap_analyser_ask(const struct analyser *analyser, int file_fd,
			 uint64_t file_size,
			 const struct analysis_request *request,
			 struct analysis *analysis)
{
	const char *address = getenv("MISPLACE_AT");
	struct site *site = analysis->plan.sites;
	uint64_t distance;

	__real_analyser_ask(analyser, file_fd, file_size, request, analysis);
	if (!address || analysis->verdict != VERDICT_ACCEPTED)
		return;
	distance = strtoull(address, NULL, 0) - site->address;
	site->address += distance;
	site->offset += distance;
}
