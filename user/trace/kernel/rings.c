#include "trace/kernel/rings.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/param.h>

#include "base/memory.h"

struct ring {
	struct ring_setup setup;
	struct ring_buffer *buffer;
	struct event *wakeup;
	struct event *resumption;
	size_t allowance;
};

static int on_record(void *context, void *record, size_t size)
{
	struct ring *ring = context;

	ring->setup.record(ring->setup.context, record);
	ring->allowance -= MIN(size, ring->allowance);
	return ring->allowance ? 0 : -EAGAIN;
}

static void on_wakeup(evutil_socket_t fd, short what, void *argument)
{
	const struct ring *ring = argument;

	(void)fd;
	(void)what;
	ring->setup.woken(ring->setup.context);
}

struct ring *ring_new(struct event_base *base, int map_fd,
		      const struct ring_setup *setup)
{
	struct ring *ring = xcalloc(1, sizeof(*ring));

	ring->setup = *setup;
	ring->buffer = ring_buffer__new(map_fd, on_record, ring, NULL);
	if (!ring->buffer) {
		free(ring);
		return NULL;
	}
	/* Edge-triggered: a ring is readable whenever it holds anything, and it
	 * is for the programs to say when that is worth a wakeup. */
	ring->wakeup = event_new(base, map_fd, EV_READ | EV_PERSIST | EV_ET,
				 on_wakeup, ring);
	ring->resumption = evtimer_new(base, on_wakeup, ring);
	event_add(ring->wakeup, NULL);
	return ring;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	event_free(ring->wakeup);
	event_free(ring->resumption);
	ring_buffer__free(ring->buffer);
	free(ring);
}

void ring_drain(struct ring *ring)
{
	ring->allowance = ring->setup.bytes_at_once;
	if (ring_buffer__consume(ring->buffer) == -EAGAIN)
		event_add(ring->resumption, &(struct timeval){ 0, 0 });
}
