/* Delivers signals to the event loop through a signalfd. Unlike libevent's own
 * signal events, that installs no handler and tells who sent each signal. */
#pragma once

#include <event2/event.h>

#include "base/log.h"

/* Blocks the signals, whose list ends in 0, and returns an event that the
 * caller must still add. Its callback reads a signalfd_siginfo from the
 * descriptor. Returns NULL on failure. */
struct event *signal_event_new(struct event_base *base, const int *signals,
			       event_callback_fn callback, void *context,
			       struct problem *problem);
/* Frees the event, which may be NULL. The signals stay blocked. */
void signal_event_free(struct event *event);
