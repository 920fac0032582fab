/* Replaces kernel/usage.c. Nothing is known of what a fake process uses. */
#include "trace/kernel/usage.h"

#include "model/event.h"

struct cgroup_limits usage_cgroup_limits(uint32_t tid)
{
	(void)tid;
	return (struct cgroup_limits){ UNKNOWN, UNKNOWN };
}

int64_t usage_rss_anon(uint32_t tid)
{
	(void)tid;
	return UNKNOWN;
}

char *usage_environment(uint32_t tid)
{
	(void)tid;
	return xstrdup("");
}

struct thread_name usage_thread_name(uint32_t pid, uint32_t tid)
{
	(void)pid;
	(void)tid;
	return (struct thread_name){ "" };
}

int64_t usage_thread_cpu_ns(uint32_t pid, uint32_t tid)
{
	(void)pid;
	(void)tid;
	return UNKNOWN;
}
