/* --listen: the run's events and the tracer's processes, as metrics. */
#pragma once

#include "output/export/metrics.h"
#include "output/export/server.h"
#include "trace/tracer.h"

/* All zeroes is one that does nothing. */
struct exporter {
	struct metrics *metrics;
	struct server *server;
	const struct tracer *tracer;
};

int exporter_open(struct exporter *exporter, struct event_base *base,
		  const struct endpoint *endpoint, const struct tracer *tracer,
		  struct problem *problem);
void exporter_add(struct exporter *exporter, const struct gc_event *event);
void exporter_close(struct exporter *exporter);
