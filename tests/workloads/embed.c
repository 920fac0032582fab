/* Loads $EMBED_LIBRARY with dlopen, after $EMBED_DELAY seconds, and runs it as
 * Python. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *delay = getenv("EMBED_DELAY");
	int (*python_main)(int argc, char **argv);
	void *library;

	if (delay)
		sleep((unsigned int)strtoul(delay, NULL, 10));
	library = dlopen(getenv("EMBED_LIBRARY"), RTLD_NOW | RTLD_GLOBAL);
	python_main = library ? dlsym(library, "Py_BytesMain") : NULL;
	if (python_main)
		return python_main(argc, argv);
	fprintf(stderr, "%s\n", dlerror());
	return 1;
}
