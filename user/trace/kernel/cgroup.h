/* Control groups: which a process is in, and the container that this names. A
 * listing is the text of /proc/PID/cgroup, with a line for each hierarchy. */
#pragma once

#include "base/log.h"
#include "base/units.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
/* In a cgroup namespace, the path of a group outside it starts with these. */
#define STEP_UP "/.."

size_t cgroup_steps_up(const char *path);
/* False for the root of our namespace, and for that root's ancestors. */
bool cgroup_has_name(const char *path);

/* The subtree is a path in any hierarchy, or a whole line for one hierarchy. */
bool cgroup_is_within(const char *listing, const char *subtree);

#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12 /* As `docker ps` shows them. */

struct container_id {
	char text[CONTAINER_ID_DIGITS + 1];
};

/* Empty if it is in no container. */
struct container_id cgroup_container(const char *listing);
/* The innermost systemd service in the listing, to free; or NULL. */
char *cgroup_unit(const char *listing);

/* From a folder under /sys/fs/cgroup, or a path as /proc shows it, to a
 * subtree. Free the result. */
char *cgroup_resolve(const char *given, struct problem *problem);
