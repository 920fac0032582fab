/* Control groups: which a process is in, and the container that this names. */
#pragma once

#include "base/log.h"
#include "base/units.h"

/* The distinct paths in the text of /proc/PID/cgroup, each ending in a newline.
 * One hierarchy or many (v2 or v1) look alike this way. Free the result. */
char *cgroup_paths(const char *listing);
bool cgroup_is_within(const char *paths, const char *subtree);
/* The container's id, cut to the 12 digits that `docker ps` shows; or empty. */
struct label cgroup_container(const char *paths);

/* From a folder under /sys/fs/cgroup, or a path as /proc shows it, to the
 * latter. Free the result. */
char *cgroup_resolve(const char *given, struct problem *problem);
/* The innermost systemd service on the paths, to free; or NULL. */
char *cgroup_unit(const char *paths);
