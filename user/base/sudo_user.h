/* The user who typed `sudo gctrace`, on whose behalf files are opened and the
 * command is run. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/log.h"

struct sudo_user {
	bool under_sudo; /* If not, the functions below change nothing. */
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	char *name; /* NULL, like home, for a user without an account. */
	char *home;
};

void sudo_user_find(struct sudo_user *sudo_user);
void sudo_user_free(struct sudo_user *sudo_user);

/* Limits the calling thread's file access to the sudo user's. Returns -1 if the
 * kernel refuses; the thread is then still root, and must open nothing. */
int sudo_user_enter(const struct sudo_user *sudo_user, struct problem *problem)
	__attribute__((warn_unused_result));
/* Gives the calling thread root's file access back. */
void sudo_user_leave(const struct sudo_user *sudo_user);

/* Makes the process the sudo user's for good. Returns 0, or -1 with errno. */
int sudo_user_become(const struct sudo_user *sudo_user);
