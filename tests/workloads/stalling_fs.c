/* stalling_fs FILE FOLDER: mounts a file system that shows FILE as python3.
 * After the order "stall", opening it hangs until any other order. */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int file;
static atomic_bool stalled;

static int get_attributes(const char *path, struct stat *status,
			  struct fuse_file_info *info)
{
	(void)info;
	if (!strcmp(path, "/"))
		return stat("/", status);
	return strcmp(path, "/python3") ? -ENOENT : fstat(file, status);
}

static int open_file(const char *path, struct fuse_file_info *info)
{
	(void)path;
	info->keep_cache = 1;
	while (stalled)
		usleep(10000);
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
		stalled = !strcmp(order, "stall\n");
		dprintf(STDOUT_FILENO, "null\n");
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
		.read = read_file
	};

	if (argc != 3 || (file = open(argv[1], O_RDONLY)) < 0)
		return 1;
	return fuse_main(3, ((char *[]){ argv[0], "-f", argv[2], NULL }),
			 &operations, NULL);
}
