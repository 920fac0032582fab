/* Fake time, in place of the clocks, libevent and the worker threads. All runs
 * on the test's thread, and only when the test says so. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void loop_reset(void);
/* Moves the clock while gctrace does nothing, as if it were off its CPU. */
void loop_skip(int64_t ns);
/* Runs gctrace for that long. Its jobs take no time. */
void loop_run_for(int64_t ns);
/* Fires the events that are due, and runs no job. */
void loop_fire_events(void);
/* Takes one of the waiting jobs a step further: it runs, or if it has run, the
 * event loop learns of that. Returns false if there is no job. */
bool loop_step_job(uint64_t choice);
/* Asserts that no event and no job is left. */
void loop_assert_released(void);
