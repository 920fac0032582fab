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

static int failure(const struct draft *draft, struct problem *problem)
{
	return FAIL(problem,
		    "cannot write %s: %s; check the path, its permissions and "
		    "the free space",
		    draft->name, strerror(errno));
}

/* A new file gets mode 0600, since command lines hold secrets. */
static FILE *open_beside(struct draft *draft, const char *path)
{
	struct text temporary = { 0 };
	struct stat status;
	int fd;

	draft->path = realpath(path, NULL);
	if (!draft->path)
		draft->path = xstrdup(path);
	text_addf(&temporary, "%s.XXXXXX", draft->path);
	fd = mkstemp(temporary.data);
	if (fd < 0) {
		text_free(&temporary);
		return NULL;
	}
	draft->temporary = temporary.data;
	if (is_regular(path, &status))
		fchmod(fd, status.st_mode & ACCESSPERMS);
	return fdopen(fd, "w");
}

int draft_begin(struct draft *draft, const char *path, bool held_back,
		struct problem *problem)
{
	bool is_standard = !strcmp(path, "-");
	struct stat status;

	*draft = (struct draft){ .name = is_standard ? "standard output" :
						       path };
	if (is_standard)
		draft->file = stdout;
	else if (!stat(path, &status) &&
		 (!S_ISREG(status.st_mode) ||
		  !strncmp(path, "/dev/", strlen("/dev/"))))
		draft->file = fopen(path, "w");
	else
		draft->file = open_beside(draft, path);
	if (draft->file && held_back && !draft->temporary) {
		draft->destination = draft->file;
		draft->file = tmpfile();
	}
	return draft->file ? 0 : failure(draft, problem);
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

static bool put_in_place(const struct draft *draft)
{
	if (fflush(draft->file) || ferror(draft->file))
		return false;
	if (draft->destination)
		return copy_all(draft->file, draft->destination);
	return !draft->temporary || !rename(draft->temporary, draft->path);
}

int draft_end(struct draft *draft, int result, struct problem *problem)
{
	if (!result && !put_in_place(draft))
		result = failure(draft, problem);
	if (result && draft->temporary)
		unlink(draft->temporary);
	if (draft->file && draft->file != stdout)
		fclose(draft->file);
	if (draft->destination && draft->destination != stdout)
		fclose(draft->destination);
	free(draft->temporary);
	free(draft->path);
	return result;
}
