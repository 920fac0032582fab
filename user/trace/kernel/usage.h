/* What a process uses, and may use, by /proc and the cgroup file system. Like
 * procfs.h, this is not for the event loop. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

/* Each is UNKNOWN where there is no limit. */
struct cgroup_limits {
	int64_t memory_bytes;
	int64_t millicpus;
};

/* The tightest limits on the way from the thread's cgroup up to the root. */
struct cgroup_limits usage_cgroup_limits(uint32_t tid);
/* Resident anonymous memory in bytes, or UNKNOWN. */
int64_t usage_rss_anon(uint32_t tid);
/* The environment that the program started with: strings that end in a NUL,
 * and then an empty one. Free it. */
char *usage_environment(uint32_t tid);

struct thread_name {
	char text[32];
};

/* Empty, or UNKNOWN, for a thread that has ended. */
struct thread_name usage_thread_name(uint32_t pid, uint32_t tid);
int64_t usage_thread_cpu_ns(uint32_t pid, uint32_t tid);
