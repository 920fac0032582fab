#include "trace/kernel/cgroup.h"

#include <glob.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/memory.h"
#include "base/text.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
#define ID_DIGITS 64
#define SHORT_ID_DIGITS 12

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return *line ? line + 1 : line;
}

static bool has_line(const char *lines, const char *wanted, size_t length)
{
	for (; *lines; lines = next_line(lines))
		if (strcspn(lines, "\n") == length &&
		    !strncmp(lines, wanted, length))
			return true;
	return false;
}

char *cgroup_paths(const char *listing)
{
	struct text paths = { 0 };
	char *result;

	for (; *listing; listing = next_line(listing)) {
		const char *path = listing + strcspn(listing, "/\n");
		size_t length = strcspn(path, "\n");

		if (length && !has_line(text_string(&paths), path, length))
			text_addf(&paths, "%.*s\n", (int)length, path);
	}
	result = xstrdup(text_string(&paths));
	text_free(&paths);
	return result;
}

bool cgroup_is_within(const char *paths, const char *subtree)
{
	size_t length = strcmp(subtree, "/") ? strlen(subtree) : 0;

	for (; paths && *paths; paths = next_line(paths))
		if (!strncmp(paths, subtree, length) &&
		    (paths[length] == '/' || paths[length] == '\n'))
			return true;
	return false;
}

/* Every engine names a container's group after its 64-digit id:
 * docker-ID.scope, /docker/ID, cri-containerd-ID.scope, crio-ID.scope,
 * libpod-ID.scope. The last one is the innermost. conmon watches a container
 * from outside it. */
struct label cgroup_container(const char *paths)
{
	static const char monitor[] = "conmon-";
	struct label id = { "" };

	for (const char *at = paths; at && *at;) {
		size_t digits = strspn(at, "0123456789abcdef");
		bool is_monitor = (size_t)(at - paths) >= strlen(monitor) &&
				  !strncmp(at - strlen(monitor), monitor,
					   strlen(monitor));

		if (digits == ID_DIGITS && !is_monitor)
			memcpy(id.text, at, SHORT_ID_DIGITS);
		at += digits ? digits : 1;
	}
	return id;
}

/* A user's own manager is a service too, but holds all that the user starts. */
char *cgroup_unit(const char *paths)
{
	static const char suffix[] = ".service", manager[] = "user@";
	char *unit = NULL;

	for (const char *at = paths; at && *at; at += strspn(at, "/\n")) {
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

static bool is_cgroup(const char *folder)
{
	struct statfs status;

	return !statfs(folder, &status) &&
	       (status.f_type == CGROUP2_SUPER_MAGIC ||
		status.f_type == CGROUP_SUPER_MAGIC);
}

/* What follows the first folder on the path that is in a cgroup file system. */
static char *below_mount(const char *folder)
{
	char path[PATH_MAX];

	if (!is_cgroup(folder) || !realpath(folder, path))
		return NULL;
	for (char *slash = strchr(path + 1, '/'); slash;
	     slash = strchr(slash + 1, '/')) {
		bool found;

		*slash = '\0';
		found = is_cgroup(path);
		*slash = '/';
		if (found)
			return xstrdup(slash);
	}
	return xstrdup("/");
}

char *cgroup_resolve(const char *given, struct problem *problem)
{
	char *path = below_mount(given);
	glob_t mounts = { 0 };

	/* One hierarchy is mounted there, or several in folders below. */
	glob(CGROUP_MOUNT "{,/*}", GLOB_BRACE, NULL, &mounts);
	for (size_t i = 0;
	     i < mounts.gl_pathc && !path && !(i && is_cgroup(CGROUP_MOUNT));
	     i++) {
		char folder[PATH_MAX];

		snprintf(folder, sizeof(folder), "%s/%s", mounts.gl_pathv[i],
			 given);
		path = below_mount(folder);
	}
	globfree(&mounts);
	if (!path)
		problem_set(problem,
			    "there is no cgroup %s; give a folder "
			    "under " CGROUP_MOUNT
			    ", or a path from /proc/PID/cgroup",
			    given);
	return path;
}
