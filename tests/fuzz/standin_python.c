/* A stand-in for CPython with the strings, exports and shapes that the locator
 * looks for, in a few KiB: a real one is too large to fuzz well. It also makes
 * many distinct runtime files cheap. Compile it with -DHEX=<sys.hexversion>. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "standin.h"

#ifndef HEX
#define HEX 0x030b00f0
#endif
#ifndef FREE_THREADED
#define FREE_THREADED 0
#endif

struct interpreter {
	char before[648];
	int debug, unused[2], enabled;
};

const unsigned long Py_Version = HEX;

/* The table for debuggers, with the entries of 3.13, 3.14 and 3.15. */
unsigned long _PyRuntime[100] = {
	0x7970677562656478, HEX,	FREE_THREADED, [10] = 7400, [11] = 7400,
	[72] = 200,	    [82] = 192, [95] = 112,    [97] = 1112, [98] = 104
};
struct interpreter *volatile interpreter;
SEMAPHORE(python_semaphore);

static __attribute__((noinline)) void stop_the_world(void)
{
	usleep(1000000);
}

static __attribute__((noinline)) void start_the_world(void)
{
	interpreter->debug = 0;
}

EXPORT void PyUnstable_GC_VisitObjects(void)
{
	stop_the_world();
	start_the_world();
}

static __attribute__((noinline)) long collect(int generation)
{
	char line[32];

	if (__builtin_expect(interpreter->debug, 0))
		printf("gc: collecting generation %d...\n", generation);
	USDT("python", "gc__start", python_semaphore, generation);
	stop_the_world();
	start_the_world();
	stop_the_world();
	start_the_world();
	USDT("python", "gc__done", python_semaphore, generation);
	return read(0, line, sizeof(line)) + 1;
}

EXPORT int PyGC_IsEnabled(void)
{
	return interpreter->enabled;
}

EXPORT long PyGC_Collect(void)
{
	return collect(interpreter->enabled);
}

/* With an argument, it stays as that many more processes. */
int main(int argc, char **argv)
{
	long children = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	while (children > 0 && fork() > 0)
		children--;
	return pause();
}
