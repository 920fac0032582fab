/* Finds what /proc calls the cgroup that the user means. That differs from its
 * folder when only a part of the hierarchy is mounted, or when gctrace is in a
 * cgroup namespace. */
#include "trace/kernel/cgroup.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "trace/kernel/procfs.h"

/* The kernel's first namespaces have fixed numbers. */
#define HOST_CGROUP_NAMESPACE 0xeffffffb

/* A line of /proc/self/mountinfo, which the other fields point into. */
struct mount {
	char *line;
	char *root; /* The group that is mounted, as /proc would name it. */
	char *point;
	char *type;
	char *options;
};

/* mountinfo writes a space or a backslash as three octal digits. */
static char *unescape(char *field)
{
	char *to = field;

	for (const char *from = field; *from; to++) {
		*to = *from++;
		if (*to != '\\' || strspn(from, "01234567") < 3)
			continue;
		*to = (char)strtol((char[]){ from[0], from[1], from[2], 0 },
				   NULL, 8);
		from += 3;
	}
	*to = '\0';
	return field;
}

static char *take_field(char **rest, int skipped)
{
	while (skipped--)
		strsep(rest, " \n");
	return strsep(rest, " \n");
}

static bool split_line(struct mount *mount)
{
	char *front = mount->line, *back = strstr(front, " - ");

	if (!back)
		return false;
	mount->type = take_field(&back, 2);
	mount->options = take_field(&back, 1);
	mount->root = unescape(take_field(&front, 3));
	mount->point = unescape(take_field(&front, 0));
	return mount->options;
}

/* Says whether the folder is a cgroup. The caller frees the line in any case.
 */
static bool find_mount(const char *folder, struct mount *mount)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	struct statx status;
	bool found = false;
	size_t size = 0;

	if (!mounts)
		return false;
	if (!statx(AT_FDCWD, folder, 0, STATX_TYPE | STATX_MNT_ID, &status) &&
	    S_ISDIR(status.stx_mode))
		while (!found && getline(&mount->line, &size, mounts) > 0)
			found = strtoull(mount->line, NULL, 10) ==
				status.stx_mnt_id;
	fclose(mounts);
	return found && split_line(mount) &&
	       !strncmp(mount->type, "cgroup", strlen("cgroup"));
}

/* A version 1 hierarchy has its controllers, or its name, among its options. */
static bool is_line_of(const struct mount *mount, const char *line)
{
	const char *controllers = line + strcspn(line, ":") + 1;
	size_t length = strcspn(controllers, ",:");

	if (!strcmp(mount->type, "cgroup2"))
		return !length;
	for (const char *option = mount->options; *option;
	     option += strspn(option, ",")) {
		if (strcspn(option, ",") == length &&
		    !strncmp(option, controllers, length))
			return true;
		option += strcspn(option, ",");
	}
	return false;
}

/* The line of our own listing for that hierarchy, to free; or NULL. */
static char *own_line(const struct mount *mount)
{
	char *listing = procfs_cgroups((uint32_t)getpid()), *rest = listing;
	char *line;

	while ((line = strsep(&rest, "\n")))
		if (strchr(line, '/') && is_line_of(mount, line))
			break;
	line = line ? xstrdup(line) : NULL;
	free(listing);
	return line;
}

static bool holds_us(const char *top, const char *own_path)
{
	char path[PATH_MAX], line[32];
	bool holds = false;
	FILE *members;

	snprintf(path, sizeof(path), "%s%s/cgroup.procs", top, own_path);
	members = fopen(path, "re");
	if (!members)
		return false;
	while (!holds && fgets(line, sizeof(line), members))
		holds = strtol(line, NULL, 10) == getpid();
	fclose(members);
	return holds;
}

/* The mount is some steps above our namespace's root, and the kernel does not
 * say by which names. So this asks how many of the folder's own lead there. */
static bool leads_to_our_root(const char *folder, size_t length, size_t depth,
			      const char *own_path)
{
	struct text pattern = { 0 };
	glob_t roots = { 0 };
	bool leads = false;

	for (size_t i = 0; i < length; i++)
		text_addf(&pattern, "%s%c",
			  strchr("\\*?[", folder[i]) ? "\\" : "", folder[i]);
	while (depth--)
		text_add(&pattern, "/*");
	glob(text_string(&pattern), GLOB_ONLYDIR | GLOB_NOSORT, NULL, &roots);
	for (size_t i = 0; i < roots.gl_pathc && !leads; i++)
		leads = holds_us(roots.gl_pathv[i], own_path);
	globfree(&roots);
	text_free(&pattern);
	return leads;
}

static void add_path(struct text *subtree, const struct mount *mount,
		     const char *folder, const char *own_path)
{
	const char *rest = folder + strlen(mount->point);
	size_t steps = cgroup_steps_up(mount->root);

	if (cgroup_has_name(mount->root)) {
		text_addf(subtree, "%s%s", mount->root, rest);
		return;
	}
	/* A step up, and down again the same way, is none. */
	for (; steps && *rest; steps--) {
		const char *after = strchrnul(rest + 1, '/');

		if (!leads_to_our_root(folder, (size_t)(after - folder),
				       steps - 1, own_path))
			break;
		rest = after;
	}
	for (size_t i = 0; i < steps; i++)
		text_add(subtree, STEP_UP);
	text_add(subtree, steps || *rest ? rest : "/");
}

/* NULL unless the folder is a cgroup. */
static char *subtree_of_folder(const char *given)
{
	struct mount mount = { 0 };
	struct text subtree = { 0 };
	char folder[PATH_MAX];
	char *line = realpath(given, folder) && find_mount(folder, &mount) ?
			     own_line(&mount) :
			     NULL;

	if (line) {
		size_t hierarchy = strcspn(line, "/");

		text_add_bytes(&subtree, line, hierarchy);
		add_path(&subtree, &mount, folder, line + hierarchy);
	}
	free(line);
	free(mount.line);
	return subtree.data;
}

/* One hierarchy is mounted there, or several in folders below. A path that has
 * a name stands for that group in any of them. */
static char *subtree_below_mounts(const char *given)
{
	char *subtree = NULL, *path;
	glob_t mounts = { 0 };

	if (access(CGROUP_MOUNT "/cgroup.procs", F_OK))
		glob(CGROUP_MOUNT "/*", 0, NULL, &mounts);
	else
		glob(CGROUP_MOUNT, 0, NULL, &mounts);
	for (size_t i = 0; i < mounts.gl_pathc && !subtree; i++) {
		char folder[PATH_MAX];

		snprintf(folder, sizeof(folder), "%s/%s", mounts.gl_pathv[i],
			 given);
		subtree = subtree_of_folder(folder);
	}
	globfree(&mounts);
	path = subtree ? strchr(subtree, '/') : NULL;
	if (path && cgroup_has_name(path))
		memmove(subtree, path, strlen(path) + 1);
	return subtree;
}

/* /proc can name groups that no mount shows. */
static bool holds_any_process(const char *path)
{
	glob_t processes = { 0 };
	bool holds = false;

	glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && !holds; i++) {
		char *listing = procfs_cgroups((uint32_t)strtoul(
			basename(processes.gl_pathv[i]), NULL, 10));

		holds = cgroup_is_within(listing, path);
		free(listing);
	}
	globfree(&processes);
	return holds;
}

static bool in_cgroup_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/cgroup", &status) &&
	       status.st_ino != HOST_CGROUP_NAMESPACE;
}

char *cgroup_resolve(const char *given, struct problem *problem)
{
	char *subtree = subtree_of_folder(given);

	if (!subtree && *given == '/' && holds_any_process(given))
		subtree = xstrdup(given);
	if (!subtree)
		subtree = subtree_below_mounts(given);
	if (!subtree)
		problem_set(problem,
			    "there is no cgroup %s; give a folder "
			    "under " CGROUP_MOUNT
			    ", or a path from /proc/PID/cgroup%s",
			    given,
			    in_cgroup_namespace() ?
				    " as it reads in this cgroup namespace "
				    "(--cgroupns=host leaves that)" :
				    "");
	return subtree;
}
