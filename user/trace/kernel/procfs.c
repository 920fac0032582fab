#include "trace/kernel/procfs.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's first namespaces have fixed numbers. */
#define HOST_PID_NAMESPACE 0xeffffffc

ssize_t read_small_file(const char *path, char *content, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, content, size - 1);

	if (fd >= 0)
		close(fd);
	content[length < 0 ? 0 : length] = '\0';
	return length;
}

struct proc_path {
	char text[64];
};

static struct proc_path path_of(uint32_t tid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%u/%s", tid, name);
	return path;
}

static ssize_t read_of(uint32_t tid, const char *name, char *content,
		       size_t size)
{
	return read_small_file(path_of(tid, name).text, content, size);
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

void procfs_list_threads(uint32_t pid, size_t most, pid_list *threads)
{
	DIR *folder = opendir(path_of(pid, "task").text);
	const struct dirent *entry;

	if (!folder)
		return;
	while (threads->count < most && (entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			VECTOR_PUSH(threads,
				    (uint32_t)strtoul(entry->d_name, NULL, 10));
	closedir(folder);
}

uint32_t procfs_other_thread(uint32_t pid)
{
	pid_list threads = { 0 };
	uint32_t other = 0;

	procfs_list_threads(pid, 2, &threads);
	VECTOR_FOREACH(tid, &threads)
		if (*tid != pid)
			other = *tid;
	VECTOR_FREE(&threads);
	return other;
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
	char usual[MAX_COMMAND + 1], *whole = NULL, *command = NULL;
	ssize_t length = read_of(tid, "cmdline", usual, sizeof(usual));

	if (length == MAX_COMMAND) {
		whole = xrealloc(NULL, LONGEST_COMMAND + 1);
		length = read_of(tid, "cmdline", whole, LONGEST_COMMAND + 1);
	}
	if (length > 0)
		command = command_from_arguments(whole ? whole : usual,
						 (size_t)length);
	free(whole);
	return command;
}

char *procfs_cgroups(uint32_t tid)
{
	char listing[8192];

	return read_of(tid, "cgroup", listing, sizeof(listing)) > 0 ?
		       xstrdup(listing) :
		       NULL;
}

struct parentage procfs_parentage(uint32_t tid)
{
	const unsigned long forked_without_exec = 0x40;
	const int fields_from_parent_to_flags = 5;
	struct parentage parentage = { 0 };
	unsigned long flags = 0;
	char line[512], *at;

	/* The name in parentheses may hold anything. A state follows it. */
	if (read_of(tid, "stat", line, sizeof(line)) <= 0 ||
	    !(at = strrchr(line, ')')) || strlen(at) < strlen(") S "))
		return parentage;
	parentage.parent = (uint32_t)strtoul(at + strlen(") S "), &at, 10);
	for (int i = 0; i < fields_from_parent_to_flags; i++)
		flags = strtoul(at, &at, 10);
	parentage.is_fork = flags & forked_without_exec;
	return parentage;
}

/* By name, since a look at the file itself could hang with its file system. */
static bool read_program_name(uint32_t tid, char name[PATH_MAX])
{
	ssize_t length = readlink(path_of(tid, "exe").text, name, PATH_MAX - 1);

	name[length > 0 ? length : 0] = '\0';
	return length > 0;
}

bool procfs_same_program(uint32_t tid, uint32_t other)
{
	char one_name[PATH_MAX], other_name[PATH_MAX];

	return read_program_name(tid, one_name) &&
	       read_program_name(other, other_name) &&
	       !strcmp(one_name, other_name);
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
	FILE *maps = fopen(path_of(tid, "maps").text, "re");
	char *line = NULL, *path = NULL;
	size_t size = 0;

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
	if (fstat(handle, &status)) {
		fd = -errno;
	} else if (S_ISREG(status.st_mode)) {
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

int procfs_open_memory(uint32_t tid)
{
	int fd = open(path_of(tid, "mem").text, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

bool procfs_read_memory(int fd, uint64_t address, void *into, size_t size)
{
	return pread(fd, into, size, (off_t)address) == (ssize_t)size;
}

/* Fields count from 1, as in proc(5). The second is a name in brackets, which
 * may hold anything. */
static uint64_t stat_field(const char *stat, int number)
{
	const char *field = strrchr(stat, ')');

	for (int at = 2; field && at < number; at++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

bool procfs_program_layout(uint32_t tid, struct program_layout *layout)
{
	Elf64_auxv_t vector[64];
	ssize_t length = read_of(tid, "auxv", (char *)vector, sizeof(vector));
	char stat[1024];

	if (length <= 0 || read_of(tid, "stat", stat, sizeof(stat)) <= 0)
		return false;
	*layout =
		(struct program_layout){ .code_start = stat_field(stat, 26),
					 .code_end = stat_field(stat, 27),
					 .stack_start = stat_field(stat, 28) };
	for (size_t i = 0; i < (size_t)length / sizeof(*vector); i++) {
		if (vector[i].a_type == AT_ENTRY)
			layout->entry = vector[i].a_un.a_val;
		if (vector[i].a_type == AT_BASE)
			layout->has_loader = vector[i].a_un.a_val;
	}
	return layout->stack_start;
}

bool procfs_runs_a_loader(uint32_t tid)
{
	char path[PATH_MAX];

	return read_program_name(tid, path) &&
	       !fnmatch("ld[-.]*so*", basename(path), 0);
}

static bool first_line_has(const char *path, const char *label,
			   const char *word)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;
	bool has = false;

	while (file && getline(&line, &size, file) > 0) {
		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		has = strstr(line, word);
		break;
	}
	if (file)
		fclose(file);
	free(line);
	return has;
}

bool procfs_has_shadow_stack(uint32_t tid)
{
	return first_line_has(path_of(tid, "status").text,
			      "x86_Thread_features:", "shstk");
}

bool procfs_hides_the_host(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) &&
	       status.st_ino != HOST_PID_NAMESPACE;
}

bool procfs_cpu_has_shadow_stacks(void)
{
	return first_line_has("/proc/cpuinfo", "flags", "user_shstk");
}
