/* A library for LD_PRELOAD. Before main, it replaces the code of the file that
 * $MOVE_CODE_OF names with a copy in anonymous memory, as the libraries do that
 * put a program on huge pages. Like most of them it leaves the code's start in
 * the file's mapping, unless $MOVE_ALL_CODE is set. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void replace_with_copy(char *code, size_t size)
{
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		abort();
	memcpy(copy, code, size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) !=
		    code)
		abort();
}

__attribute__((constructor)) static void move_code(void)
{
	const char *wanted = getenv("MOVE_CODE_OF");
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t left = getenv("MOVE_ALL_CODE") ? 0 : (size_t)getpagesize();
	char line[4096];

	if (!wanted || !maps)
		abort();
	while (fgets(line, sizeof(line), maps)) {
		char *path = strchr(line, '/'), rights[5];
		void *start, *end;

		line[strcspn(line, "\n")] = '\0';
		if (path && !strcmp(path, wanted) &&
		    sscanf(line, "%p-%p %4s", &start, &end, rights) == 3 &&
		    strchr(rights, 'x'))
			replace_with_copy((char *)start + left,
					  (char *)end - (char *)start - left);
	}
	fclose(maps);
}
