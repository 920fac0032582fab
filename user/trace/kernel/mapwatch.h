/* Tells when a process maps a file of code, as at exec and dlopen. It uses perf
 * records: fentry programs are refused on many kernels. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

struct mapwatch;

typedef void mapped_fn(void *context, uint32_t pid);

/* NULL if the kernel does not allow it. Rescans then find what is mapped. */
struct mapwatch *mapwatch_new(struct event_base *base, mapped_fn *mapped,
			      void *context);
void mapwatch_free(struct mapwatch *watch);
/* Call this often: after a burst of wakeups, it alone reads the records. */
void mapwatch_poll(struct mapwatch *watch);
