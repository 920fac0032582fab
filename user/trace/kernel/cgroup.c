#include "trace/kernel/cgroup.h"

#include <stdlib.h>
#include <string.h>

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return *line ? line + 1 : line;
}

size_t cgroup_steps_up(const char *path)
{
	size_t steps = 0;

	for (; !strncmp(path, STEP_UP, strlen(STEP_UP)) &&
	       strchr("/\n", path[strlen(STEP_UP)]);
	     path += strlen(STEP_UP))
		steps++;
	return steps;
}

bool cgroup_has_name(const char *path)
{
	return strlen(path) > cgroup_steps_up(path) * strlen(STEP_UP) + 1;
}

/* /proc takes the shortest way from the root of the reader's namespace. So all
 * that lies below one of that root's ancestors takes no more steps up. */
static bool path_is_within(const char *path, const char *subtree)
{
	size_t length = strlen(subtree);

	if (!cgroup_has_name(subtree))
		return cgroup_steps_up(path) <= cgroup_steps_up(subtree);
	return !strncmp(path, subtree, length) && strchr("/\n", path[length]);
}

bool cgroup_is_within(const char *listing, const char *subtree)
{
	size_t hierarchy = strcspn(subtree, "/");

	for (; listing && *listing; listing = next_line(listing))
		if (!strncmp(listing, subtree, hierarchy) &&
		    path_is_within(listing + strcspn(listing, "/\n"),
				   subtree + hierarchy))
			return true;
	return false;
}

/* Every engine names a container's group after its 64-digit id:
 * docker-ID.scope, /docker/ID, cri-containerd-ID.scope, crio-ID.scope,
 * libpod-ID.scope. The last one is the innermost. conmon watches a container
 * from outside it. */
struct container_id cgroup_container(const char *listing)
{
	static const char monitor[] = "conmon-";
	struct container_id id = { "" };

	for (const char *at = listing; at && *at;) {
		size_t digits = strspn(at, "0123456789abcdef");
		bool is_monitor = (size_t)(at - listing) >= strlen(monitor) &&
				  !strncmp(at - strlen(monitor), monitor,
					   strlen(monitor));

		if (digits == CONTAINER_ID_DIGITS && !is_monitor)
			memcpy(id.text, at, digits);
		at += digits ? digits : 1;
	}
	return id;
}

/* A user's own manager is a service too, but holds all that the user starts. */
char *cgroup_unit(const char *listing)
{
	static const char suffix[] = ".service", manager[] = "user@";
	char *unit = NULL;

	for (const char *at = listing; at && *at; at += strspn(at, "/\n")) {
		size_t length = strcspn(at, "/\n");

		if (length > strlen(suffix) &&
		    !strncmp(at + length - strlen(suffix), suffix,
			     strlen(suffix)) &&
		    strncmp(at, manager, strlen(manager)) != 0) {
			free(unit);
			unit = strndup(at, length);
		}
		at += length;
	}
	return unit;
}
