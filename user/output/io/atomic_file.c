#include "output/io/atomic_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

static bool is_regular(const char *path, struct stat *status)
{
	return path && strcmp(path, "-") != 0 && !stat(path, status) &&
	       S_ISREG(status->st_mode);
}

bool is_same_file(const char *one, const char *other)
{
	struct stat first, second;

	return is_regular(one, &first) && is_regular(other, &second) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static int failure(const struct atomic_file *output, struct problem *problem)
{
	return FAIL(problem,
		    "cannot write %s: %s; check the path, its permissions and "
		    "the free space",
		    output->name, strerror(errno));
}

/* A new file gets mode 0600, since command lines hold secrets. */
static FILE *open_beside(struct atomic_file *output, const char *path)
{
	struct text temporary = { 0 };
	struct stat status;
	int fd;

	output->path = realpath(path, NULL);
	if (!output->path)
		output->path = xstrdup(path);
	text_addf(&temporary, "%s.XXXXXX", output->path);
	fd = mkstemp(temporary.data);
	if (fd < 0) {
		text_free(&temporary);
		return NULL;
	}
	output->temporary = temporary.data;
	if (is_regular(path, &status))
		fchmod(fd, status.st_mode & ACCESSPERMS);
	return fdopen(fd, "w");
}

int atomic_file_begin(struct atomic_file *output, const char *path,
		      bool held_back, struct problem *problem)
{
	bool is_standard = !strcmp(path, "-");
	struct stat status;

	*output =
		(struct atomic_file){ .name = is_standard ? "standard output" :
							    path };
	if (is_standard)
		output->file = stdout;
	else if (!stat(path, &status) &&
		 (!S_ISREG(status.st_mode) ||
		  !strncmp(path, "/dev/", strlen("/dev/"))))
		output->file = fopen(path, "w");
	else
		output->file = open_beside(output, path);
	if (output->file && held_back && !output->temporary) {
		output->destination = output->file;
		output->file = tmpfile();
	}
	return output->file ? 0 : failure(output, problem);
}

static bool copy_all(FILE *from, FILE *to)
{
	char block[16384];
	size_t length;

	rewind(from);
	while ((length = fread(block, 1, sizeof(block), from)))
		fwrite(block, 1, length, to);
	return !ferror(from) && !fflush(to) && !ferror(to);
}

static bool put_in_place(const struct atomic_file *output)
{
	if (fflush(output->file) || ferror(output->file))
		return false;
	if (output->destination)
		return copy_all(output->file, output->destination);
	return !output->temporary || !rename(output->temporary, output->path);
}

int atomic_file_end(struct atomic_file *output, int result,
		    struct problem *problem)
{
	if (!result && !put_in_place(output))
		result = failure(output, problem);
	if (result && output->temporary)
		unlink(output->temporary);
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->destination && output->destination != stdout)
		fclose(output->destination);
	free(output->temporary);
	free(output->path);
	return result;
}
