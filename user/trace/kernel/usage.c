#include "trace/kernel/usage.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/event.h"
#include "trace/kernel/cgroup.h"
#include "trace/kernel/procfs.h"

/* Version 1 writes "no limit" as a number near the largest. */
#define NO_LIMIT_FROM (INT64_C(1) << 62)
#define MAX_ENVIRONMENT_BYTES 131072

/* Returns one of a file's numbers, counted from 0; or UNKNOWN, as for "max". */
static int64_t number_in(const char *folder, const char *name, int position)
{
	char path[PATH_MAX], content[128], *at = content, *end;
	long long value = UNKNOWN;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX ||
	    read_small_file(path, content, sizeof(content)) <= 0)
		return UNKNOWN;
	for (; position >= 0; position--, at = end) {
		value = strtoll(at, &end, 10);
		if (end == at)
			return UNKNOWN;
	}
	return value < 0 || value >= NO_LIMIT_FROM ? UNKNOWN : value;
}

static void tighten(int64_t *limit, int64_t value)
{
	if (value != UNKNOWN)
		*limit = *limit == UNKNOWN ? value : MIN(*limit, value);
}

static int64_t millicpus_of(int64_t quota, int64_t period)
{
	return quota > 0 && period > 0 ? 1000 * quota / period : UNKNOWN;
}

static void read_limits(const char *folder, bool is_version_2,
			struct cgroup_limits *limits)
{
	int64_t quota = number_in(
		folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);

	tighten(&limits->memory_bytes,
		number_in(folder,
			  is_version_2 ? "memory.max" : "memory.limit_in_bytes",
			  0));
	if (quota != UNKNOWN)
		tighten(&limits->millicpus,
			millicpus_of(quota,
				     is_version_2 ?
					     number_in(folder, "cpu.max", 1) :
					     number_in(folder,
						       "cpu.cfs_period_us",
						       0)));
}

/* A line reads ID:CONTROLLERS:PATH. Version 2 lists no controllers; version 1
 * mounts each set of them under its own name. */
static void read_hierarchy(char *line, struct cgroup_limits *limits)
{
	const char *controllers;
	char folder[PATH_MAX], *slash;
	size_t root;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	if (!line || strstr(line, "/..") ||
	    (*controllers && !strstr(controllers, "cpu") &&
	     !strstr(controllers, "memory")))
		return;
	root = strlen(CGROUP_MOUNT "/") + strlen(controllers);
	snprintf(folder, sizeof(folder), CGROUP_MOUNT "/%s%s", controllers,
		 line);
	for (;; *slash = '\0') {
		read_limits(folder, !*controllers, limits);
		slash = strrchr(folder, '/');
		if ((size_t)(slash - folder) < root)
			return;
	}
}

struct cgroup_limits usage_cgroup_limits(uint32_t tid)
{
	struct cgroup_limits limits = { UNKNOWN, UNKNOWN };
	char *listing = procfs_cgroups(tid), *rest = listing;

	while (rest)
		read_hierarchy(strsep(&rest, "\n"), &limits);
	free(listing);
	return limits;
}

/* statm is far cheaper than status. Its third number is the resident pages that
 * are not anonymous. */
int64_t usage_rss_anon(uint32_t tid)
{
	char path[64], content[128], *at = content;
	long long pages[3];

	snprintf(path, sizeof(path), "/proc/%u/statm", tid);
	read_small_file(path, content, sizeof(content));
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		pages[i] = strtoll(at, &at, 10);
	return pages[1] ? (pages[1] - pages[2]) * getpagesize() : UNKNOWN;
}

char *usage_environment(uint32_t tid)
{
	char path[64], *content = xcalloc(MAX_ENVIRONMENT_BYTES + 1, 1);

	snprintf(path, sizeof(path), "/proc/%u/environ", tid);
	read_small_file(path, content, MAX_ENVIRONMENT_BYTES);
	return content;
}

struct thread_name usage_thread_name(uint32_t pid, uint32_t tid)
{
	struct thread_name name;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/comm", pid, tid);
	read_small_file(path, name.text, sizeof(name.text));
	name.text[strcspn(name.text, "\n")] = '\0';
	return name;
}

int64_t usage_thread_cpu_ns(uint32_t pid, uint32_t tid)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "/proc/%u/task/%u", pid, tid);
	return number_in(folder, "schedstat", 0);
}
