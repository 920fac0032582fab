/* Each instance's gauge measures what GC costs beyond its pauses
 * (model/cost.h), and reports that in a sample about once a second.
 *
 * GC's CPU time and the process's always go out together, and cover the same
 * stretch of time, so that their ratio holds for any sum of samples. */
#pragma once

#include "trace/instances/subject.h"

/* For an instance that has been announced. */
void gauge_start(struct subject *subject, struct instance *instance);
/* Takes each pause, and each event that stands for lost ones. */
void gauge_note_pauses(struct gauge *gauge, const struct gc_event *event);
/* Reports the last of it, before the instance closes. `state` may be NULL. */
void gauge_end(struct gauge *gauge, const struct instance_state *state);
void gauge_free(struct gauge *gauge);

/* Reads each process that has been busy since its last reading. */
void gauges_read_if_due(struct instance_table *table);
/* The same when tracing stops, and waits for that. */
void gauges_take_last_readings(struct instance_table *table);
