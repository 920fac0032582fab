/* An instance that is sampled has a watcher, in place of probes and an auditor.
 * It starts the samples, reads the runtime's own counts, and turns both into
 * events: one for each long pause, and estimates for the rest. */
#pragma once

#include "trace/instances/subject.h"

void watcher_start(struct subject *subject, struct instance *instance);
/* Whether its samples are about to begin. The watcher may be NULL. */
bool watcher_is_starting(const struct watcher *watcher);
/* Takes a RECORD_PAUSE_SO_FAR or a RECORD_PAUSE_IS_OVER. */
void watcher_add_record(struct watcher *watcher,
			const struct pause_record *record);
void watcher_note_state(struct watcher *watcher,
			const struct instance_state *state);
/* Shares out CPU time as the samples since the last call fell, and returns GC's
 * part. UNKNOWN if there were too few samples for that much time. */
int64_t watcher_gc_part_of(struct watcher *watcher, int64_t cpu_ns);
/* Reports the last of it, before the instance closes. `state` may be NULL. */
void watcher_end(struct watcher *watcher, const struct instance_state *state);
void watcher_free(struct watcher *watcher);

/* Once the states have been noted: reports what is new in them, and reads each
 * process that has been busy. */
void watchers_report(struct instance_table *table, int64_t now);
/* Reads each process that has run since its last reading, and waits for that.
 */
void watchers_take_last_readings(struct instance_table *table);
