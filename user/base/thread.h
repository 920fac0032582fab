/* Starts threads that never take a signal, not even before they first run:
 * signals are for the event loop. */
#pragma once

#include <pthread.h>

/* Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Asks the scheduler for short time slices, so that the calling thread runs
 * soon after it wakes. Its share of the CPU stays the same. Threads that it
 * starts inherit this, and so would processes. Kernels before 6.12 ignore it.
 */
void thread_prefer_short_slices(void);
