/* stalling_fs FILE FOLDER: mounts a file system that shows FILE as python3.
 * Each python3-ANYTHING is a further file with the same contents.
 *
 * After the order "stall" opening a file hangs, and after "stall_closes"
 * closing one does, until the order "resume". Every order is answered with the
 * number of calls that hang. */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME "/python3"

enum stall {
	NOTHING,
	OPENS,
	CLOSES
};

static int file;
static _Atomic enum stall stalled;
static atomic_int hanging;

static void hang_while(enum stall calls)
{
	if (stalled != calls)
		return;
	hanging++;
	while (stalled == calls)
		usleep(10000);
	hanging--;
}

static int get_attributes(const char *path, struct stat *status,
			  struct fuse_file_info *info)
{
	(void)info;
	if (!strcmp(path, "/"))
		return stat("/", status);
	if (strcmp(path, NAME) != 0 &&
	    strncmp(path, NAME "-", strlen(NAME "-")) != 0)
		return -ENOENT;
	return fstat(file, status);
}

static int open_file(const char *path, struct fuse_file_info *info)
{
	(void)path;
	info->keep_cache = 1;
	hang_while(OPENS);
	return 0;
}

static int close_file(const char *path, struct fuse_file_info *info)
{
	(void)path;
	(void)info;
	hang_while(CLOSES);
	return 0;
}

static int read_file(const char *path, char *into, size_t size, off_t offset,
		     struct fuse_file_info *info)
{
	(void)path;
	(void)info;
	return (int)pread(file, into, size, offset);
}

static void *obey(void *unused)
{
	char order[32];

	dprintf(STDOUT_FILENO, "%d\n", getpid());
	while (fgets(order, sizeof(order), stdin)) {
		if (!strcmp(order, "stall\n"))
			stalled = OPENS;
		else if (!strcmp(order, "stall_closes\n"))
			stalled = CLOSES;
		else if (!strcmp(order, "resume\n"))
			stalled = NOTHING;
		dprintf(STDOUT_FILENO, "%d\n", hanging);
	}
	return unused;
}

static void *on_mounted(struct fuse_conn_info *connection,
			struct fuse_config *config)
{
	pthread_t thread;

	(void)connection;
	(void)config;
	pthread_create(&thread, NULL, obey, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.init = on_mounted,
		.getattr = get_attributes,
		.open = open_file,
		.flush = close_file,
		.read = read_file
	};

	if (argc != 3 || (file = open(argv[1], O_RDONLY)) < 0)
		return 1;
	/* Each call that hangs takes a thread, and the default is ten. */
	return fuse_main(4,
			 ((char *[]){ argv[0], "-f", "-omax_threads=100",
				      argv[2], NULL }),
			 &operations, NULL);
}
