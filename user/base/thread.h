/* Starts threads that never take a signal, not even before they first run:
 * signals are for the event loop. */
#pragma once

#include <pthread.h>

/* Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
