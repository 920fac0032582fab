/* Runs the command of `gctrace -- COMMAND`. Each program that it starts is held
 * with ptrace whenever it maps code, and a runtime at each system call until it
 * has started and has its probes. So even the first collection is seen. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/sudo_user.h"
#include "base/log.h"

enum readiness {
	STILL_LOOKING,
	READY_WITHOUT_RUNTIME,
	RUNTIME_STARTING, /* It must run on before it can have probes. */
	READY_WITH_RUNTIME_SO_FAR, /* It may load more of its runtime. */
	READY_WITH_RUNTIME
};

struct launch_setup {
	char **command;
	const struct sudo_user
		*sudo_user; /* NULL to keep gctrace's own user. */
	/* What gctrace was started with, for the command to inherit. */
	sigset_t signal_mask;
	struct rlimit open_files;

	void (*mapped)(void *context, uint32_t pid);
	/* A process whose runtime is starting has made a system call. */
	void (*stepped)(void *context, uint32_t pid);
	enum readiness (*readiness)(void *context, uint32_t pid);
	void *context;
};

struct launch;

/* Returns 0, or the status that a shell gives for such a command. */
int launch_check(const char *program, struct problem *problem);

/* Forks the process, which waits for launch_go. */
struct launch *launch_new(const struct launch_setup *setup,
			  struct problem *problem);
void launch_go(struct launch *launch);
/* Unless launch_go() was called, the process exits without running the command.
 */
void launch_cancel(struct launch *launch);
void launch_free(struct launch *launch);
uint32_t launch_pid(const struct launch *launch);

/* Call at SIGCHLD, and when a held process may have become ready. */
void launch_advance(struct launch *launch);
/* A descendant that is not followed has just run a new program. */
void launch_catch(struct launch *launch, uint32_t pid);
/* From now on, each process is let go at its next stop. */
void launch_stop_following(struct launch *launch);

/* The command's exit status, 128+N for a signal; -1 while it runs. */
int launch_status(const struct launch *launch);
