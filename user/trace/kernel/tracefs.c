#include "trace/kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/memory.h"
#include "trace/kernel/procfs.h"

#define GROUP "gctrace"
#define DEFINITIONS "uprobe_events"
#define RUN_PREFIX "run_%016" PRIx64 "_"

struct event_name tracefs_event_name(uint64_t run_id, uint32_t number)
{
	struct event_name name;

	snprintf(name.text, sizeof(name.text), GROUP "/" RUN_PREFIX "%u",
		 run_id, number);
	return name;
}

static int mount_privately(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -errno;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (root < 0)
		root = -errno;
	close(context);
	return root;
}

int tracefs_open(void)
{
	int root = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);

	if (root >= 0 && !faccessat(root, DEFINITIONS, W_OK, AT_EACCESS))
		return root;
	if (root >= 0)
		close(root);
	return mount_privately();
}

/* Never with O_TRUNC, which removes everybody's events. */
static int open_definitions(int root)
{
	return openat(root, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
}

int tracefs_begin_defining(int root)
{
	int definitions = open_definitions(root);

	if (definitions < 0)
		return -errno;
	flock(definitions, LOCK_SH);
	return definitions;
}

int tracefs_add_site(int definitions, const struct event_name *name,
		     int file_fd, uint64_t offset, uint64_t semaphore)
{
	return dprintf(definitions, "p:%s %s:0x%" PRIx64 "(0x%" PRIx64 ")\n",
		       name->text, path_of_fd(file_fd).text, offset,
		       semaphore) < 0 ?
		       -errno :
		       0;
}

int tracefs_event_id(int root, const struct event_name *name)
{
	char path[128], id[16];

	snprintf(path, sizeof(path), "%s/events/%s/id", path_of_fd(root).text,
		 name->text);
	return read_small_file(path, id, sizeof(id)) < 0 ?
		       -errno :
		       (int)strtol(id, NULL, 10);
}

/* The kernel refuses while anything has the event open. */
static bool remove_event(int definitions, const struct event_name *name)
{
	return dprintf(definitions, "-:%s\n", name->text) > 0 ||
	       errno == ENOENT;
}

void tracefs_remove(int root, const struct event_name *name)
{
	int definitions = open_definitions(root);

	if (definitions < 0)
		return;
	remove_event(definitions, name);
	close(definitions);
}

typedef VECTOR(struct event_name) name_list;

/* An event is listed once for each of its sites. */
static name_list list_group(int root)
{
	int fd = openat(root, DEFINITIONS, O_RDONLY | O_CLOEXEC);
	FILE *listing = fd < 0 ? NULL : fdopen(fd, "r");
	name_list names = { 0 };
	struct event_name name;
	char *line = NULL;
	size_t size = 0;

	while (listing && getline(&line, &size, listing) > 0)
		if (sscanf(line, "p:%47s", name.text) == 1 &&
		    !strncmp(name.text, GROUP "/", strlen(GROUP "/")))
			VECTOR_PUSH(&names, name);
	if (listing)
		fclose(listing);
	free(line);
	return names;
}

static bool remove_unused(int root, const char *own_prefix)
{
	name_list names = list_group(root);
	int definitions = names.count ? open_definitions(root) : -1;
	bool locked =
		definitions >= 0 && !flock(definitions, LOCK_EX | LOCK_NB);
	bool own_left = false;

	VECTOR_FOREACH(name, &names)
		if (!locked || !remove_event(definitions, name))
			own_left |= strstr(name->text, own_prefix) != NULL;
	if (definitions >= 0)
		close(definitions);
	VECTOR_FREE(&names);
	return own_left;
}

bool tracefs_remove_unused(uint64_t run_id)
{
	int root = tracefs_open();
	char own_prefix[32];
	bool own_left;

	if (root < 0)
		return false;
	snprintf(own_prefix, sizeof(own_prefix), RUN_PREFIX, run_id);
	own_left = remove_unused(root, own_prefix);
	close(root);
	return own_left;
}
