/* Reads a BPF ring buffer from the event loop. */
#pragma once

#include <event2/event.h>
#include <stddef.h>

#include "bpf/abi.h"

struct ring;

struct ring_setup {
	size_t bytes_at_once; /* So that a busy target cannot starve the
			       * loop. */
	void (*record)(void *context, const struct record_header *record);
	void (*woken)(void *context);
	void *context;
};

/* NULL, with errno, on failure. */
struct ring *ring_new(struct event_base *base, int map_fd,
		      const struct ring_setup *setup);
void ring_free(struct ring *ring);
/* If it has to leave records behind, the ring wakes again at once. */
void ring_drain(struct ring *ring);
