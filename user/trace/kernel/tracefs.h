/* Defines uprobe trace events in tracefs. A definition sets no breakpoint, but
 * it holds its file's mount and outlives the program that made it. So all of
 * gctrace's are in one group, where any gctrace can remove the unused ones. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event_name {
	char text[48];
};

/* Each run of gctrace has a random id, so that its names are its own. */
struct event_name tracefs_event_name(uint64_t run_id, uint32_t number);

/* Opens the mounted tracefs, or else a mount that no namespace sees. Returns a
 * descriptor of its root, or a negative errno. */
int tracefs_open(void);

/* Keeps tracefs_remove_unused() away, in every process, until the descriptor
 * that this returns is closed. Hold it from a definition to its first use.
 * Returns a negative errno on failure. */
int tracefs_begin_defining(int root);
/* Adds a site to the event. Returns 0 or a negative errno. */
int tracefs_add_site(int definitions, const struct event_name *name,
		     int file_fd, uint64_t offset, uint64_t semaphore);
/* What perf_event_open knows the event by, or a negative errno. */
int tracefs_event_id(int root, const struct event_name *name);
void tracefs_remove(int root, const struct event_name *name);

/* Removes every gctrace's events that nothing uses: those of a run that was
 * killed. Says whether that run may have some left. */
bool tracefs_remove_unused(uint64_t run_id);
