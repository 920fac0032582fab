/* The options that choose among processes, live or in saved files. */
#pragma once

#include <regex.h>
#include <stddef.h>

#include "model/attributes.h"

#define MATCH_FLAGS (REG_EXTENDED | REG_NOSUB)

/* Each is NULL if it was not given. */
struct process_filter {
	const regex_t *match;
	const char *pattern; /* What that was compiled from. */
	const regex_t *exclude;
	const char *container;
	const char *cgroup; /* Only for live processes. */
};

static inline bool filter_is_set(const struct process_filter *filter)
{
	return filter->match || filter->exclude || filter->container ||
	       filter->cgroup;
}

static inline bool filter_passes_command(const struct process_filter *filter,
					 const char *command)
{
	return (!filter->match ||
		!regexec(filter->match, command, 0, NULL, 0)) &&
	       (!filter->exclude ||
		regexec(filter->exclude, command, 0, NULL, 0));
}

static inline bool filter_passes_container(const struct process_filter *filter,
					   const struct attributes *attributes)
{
	return !filter->container ||
	       attributes_have_container(attributes, filter->container);
}
