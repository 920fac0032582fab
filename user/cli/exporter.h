/* Serves --listen: the totals of the run's events, and the tracer's counts of
 * processes, as metrics. */
#pragma once

#include "output/export/prometheus.h"
#include "output/export/server.h"
#include "trace/tracer.h"

/* All zeroes is a closed exporter. */
struct exporter {
	const struct series_table *series; /* The sink owns it. */
	struct server *server;
	const struct tracer *tracer;
};

/* Starts listening. Returns 0 or -1. */
int exporter_open(struct exporter *exporter, struct event_base *base,
		  const struct endpoint *endpoint, const struct tracer *tracer,
		  struct problem *problem);
/* Returns the sink whose totals the exporter serves. Call it before the event
 * loop runs, and close the exporter before the sink is freed. */
struct sink *exporter_sink_new(struct exporter *exporter);
void exporter_close(struct exporter *exporter);
