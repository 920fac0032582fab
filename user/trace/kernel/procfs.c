#include "trace/kernel/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "trace/processes/cgroup.h"

ssize_t read_small_file(const char *path, char *content, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, content, size - 1);

	if (fd >= 0)
		close(fd);
	content[length < 0 ? 0 : length] = '\0';
	return length;
}

static ssize_t read_of(uint32_t tid, const char *name, char *content,
		       size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", tid, name);
	return read_small_file(path, content, size);
}

uint32_t procfs_process_of(uint32_t tid)
{
	static const char label[] = "\nTgid:";
	char status[512];
	const char *line = read_of(tid, "status", status, sizeof(status)) > 0 ?
				   strstr(status, label) :
				   NULL;

	return line ? (uint32_t)strtoul(line + strlen(label), NULL, 10) : 0;
}

uint32_t procfs_other_thread(uint32_t pid)
{
	const struct dirent *entry;
	uint32_t tid = 0;
	char path[64];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	threads = opendir(path);
	if (!threads)
		return 0;
	while ((!tid || tid == pid) && (entry = readdir(threads)))
		tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
	closedir(threads);
	return tid == pid ? 0 : tid;
}

char *command_from_arguments(const char *arguments, size_t length)
{
	char *command;

	/* A process that retitles itself pads the rest. */
	while (length &&
	       (!arguments[length - 1] || arguments[length - 1] == ' '))
		length--;
	if (!length)
		return NULL;
	command = xcalloc(length + 1, 1);
	for (size_t i = 0; i < length; i++)
		command[i] = (char)(arguments[i] ? arguments[i] : ' ');
	return command;
}

char *procfs_command(uint32_t tid)
{
	char arguments[MAX_COMMAND + 1];
	ssize_t length = read_of(tid, "cmdline", arguments, sizeof(arguments));

	return length > 0 ? command_from_arguments(arguments, (size_t)length) :
			    NULL;
}

char *procfs_cgroups(uint32_t tid)
{
	char listing[8192];

	return read_of(tid, "cgroup", listing, sizeof(listing)) > 0 ?
		       cgroup_paths(listing) :
		       NULL;
}

static void link_of_mapping(char *link, size_t size, uint32_t tid,
			    const struct mapping_record *mapping)
{
	snprintf(link, size, "/proc/%u/map_files/%llx-%llx", tid,
		 mapping->start, mapping->end);
}

/* For a tracer that may read the list of mappings but not their folder. */
static char *path_in_maps(uint32_t tid, const struct mapping_record *mapping)
{
	char name[64], *line = NULL, *path = NULL;
	size_t size = 0;
	FILE *maps;

	snprintf(name, sizeof(name), "/proc/%u/maps", tid);
	maps = fopen(name, "re");
	while (maps && !path && getline(&line, &size, maps) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (strtoull(line, NULL, 16) == mapping->start &&
		    strchr(line, '/'))
			path = xstrdup(strchr(line, '/'));
	}
	if (maps)
		fclose(maps);
	free(line);
	return path;
}

char *procfs_mapped_path(uint32_t tid, const struct mapping_record *mapping)
{
	char link[96], path[PATH_MAX];
	ssize_t length;

	link_of_mapping(link, sizeof(link), tid, mapping);
	length = readlink(link, path, sizeof(path) - 1);
	if (length < 0)
		return errno == ENOENT ? NULL : path_in_maps(tid, mapping);
	path[length] = '\0';
	return xstrdup(path);
}

struct fd_path path_of_fd(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

/* Merely opening a device or a pipe can have effects, so look first. */
static int open_regular(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -ENODEV;
	struct stat status;

	if (handle < 0)
		return -errno;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode)) {
		fd = open(path_of_fd(handle).text,
			  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(handle);
	return fd;
}

int procfs_open_mapped(uint32_t tid, const struct mapping_record *mapping,
		       const char *path)
{
	char name[PATH_MAX + 32];
	int fd;

	link_of_mapping(name, sizeof(name), tid, mapping);
	fd = open_regular(name);
	if ((fd != -EPERM && fd != -EACCES) || !path)
		return fd;
	/* map_files takes a capability of its own. A name may lead to another
	 * file by now, which the caller finds out. */
	snprintf(name, sizeof(name), "/proc/%u/root%s", tid, path);
	fd = open_regular(name);
	return fd == -ENOENT ? -EACCES : fd;
}
