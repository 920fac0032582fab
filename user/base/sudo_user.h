/* The user who typed `sudo gctrace`, on whose behalf files are opened and the
 * command is run. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/log.h"

struct invoker {
	bool under_sudo; /* If not, the functions below change nothing. */
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	char *name; /* NULL, like home, for a user without an account. */
	char *home;
};

void invoker_find(struct invoker *invoker);
void invoker_free(struct invoker *invoker);

/* Limits the calling thread's file access to the invoker's. Returns -1 if the
 * kernel refuses; the thread is then still root, and must open nothing. */
int invoker_enter(const struct invoker *invoker, struct problem *problem)
	__attribute__((warn_unused_result));
/* Gives the calling thread root's file access back. */
void invoker_leave(const struct invoker *invoker);

/* Makes the process the invoker's for good. Returns 0, or -1 with errno. */
int invoker_become(const struct invoker *invoker);
