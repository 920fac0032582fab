#include "programs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../unit.h"
#include "trace/files/analyser.h"

static struct program_file {
	char path[64]; /* That it had. */
	ino_t inode;
	time_t version;
	int handle;
	int times_analysed;
} files[PROGRAM_COUNT];

const char *program_name(enum program program)
{
	static const char *const names[] = { "sh", "python", "ruby", "go" };

	return names[program];
}

uint32_t program_runtime(enum program program)
{
	uint32_t runtime = 0;

	while (runtimes[runtime] != runtime_named(program_name(program)))
		runtime++;
	return runtime;
}

static ino_t inode_of(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	return status.st_ino;
}

void programs_create(void)
{
	for (size_t i = 0; i < PROGRAM_COUNT; i++) {
		struct program_file *file = &files[i];
		int fd;

		*file = (struct program_file){ .path = "/tmp/gctrace-XXXXXX" };
		fd = mkstemp(file->path);
		assert_int_equal(ftruncate(fd, PROGRAM_BYTES), 0);
		file->inode = inode_of(fd);
		file->handle = open(file->path, O_PATH);
		unlink(file->path);
		close(fd);
	}
}

void programs_destroy(void)
{
	for (size_t i = 0; i < PROGRAM_COUNT; i++)
		close(files[i].handle);
}

int program_times_analysed(enum program program)
{
	return files[program].times_analysed;
}

struct mapping_record program_mapping(enum program program, uint64_t address)
{
	return (struct mapping_record){
		.file = { .inode = files[program].inode, .number = program },
		.size = PROGRAM_BYTES,
		.start = address,
		.end = address + PROGRAM_BYTES,
		.executable = true,
	};
}

void programs_list_own_mappings(mapping_list *mappings)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];

	assert_non_null(maps);
	while (fgets(line, sizeof(line), maps)) {
		uint64_t address = strtoull(line, NULL, 16);

		for (enum program each = 0; each < PROGRAM_COUNT; each++)
			if (strstr(line, strrchr(files[each].path, '/')))
				VECTOR_PUSH(mappings,
					    program_mapping(each, address));
	}
	fclose(maps);
}

static int reopen(enum program program, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", files[program].handle);
	return open(path, flags);
}

int program_open(enum program program)
{
	return reopen(program, O_RDONLY);
}

enum program program_behind(int fd)
{
	enum program program = 0;

	while (program < PROGRAM_COUNT && files[program].inode != inode_of(fd))
		program++;
	assert_int_not_equal(program, PROGRAM_COUNT);
	return program;
}

bool program_try_overwrite(enum program program)
{
	struct timespec stamp = { .tv_sec = ++files[program].version };
	int fd = reopen(program, O_WRONLY | O_NONBLOCK);

	if (fd < 0) {
		assert_int_equal(errno, EWOULDBLOCK);
		return false;
	}
	assert_int_equal(futimens(fd, (struct timespec[]){ stamp, stamp }), 0);
	close(fd);
	return true;
}

int analyser_start(struct analyser *analyser, uint64_t run_id,
		   struct problem *problem)
{
	(void)run_id;
	(void)problem;
	*analyser = (struct analyser){ .pid = INT32_MAX, .socket = -1 };
	return 0;
}

bool analyser_restart_if_gone(struct analyser *analyser)
{
	(void)analyser;
	return false;
}

void analyser_stop(struct analyser *analyser)
{
	analyser->pid = 0;
}

void analyser_ask(const struct analyser *analyser, int file_fd,
		  uint64_t file_size, const struct analysis_request *request,
		  struct analysis *analysis)
{
	enum program program = program_behind(file_fd);

	(void)request;
	assert_true(analyser->pid);
	files[program].times_analysed++;
	*analysis = (struct analysis){ .verdict = VERDICT_NO_RUNTIME };
	if (program == SHELL)
		return;
	analysis->verdict = VERDICT_ACCEPTED;
	analysis->plan =
		(struct plan){ .runtime = program_runtime(program),
			       .method = METHOD_CODE,
			       .site_count = 1,
			       .sites = { { .offset = file_size / 2 } } };
}
