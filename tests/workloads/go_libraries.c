/* Is linked with no Go, but loads the libraries that its arguments name, each
 * with a runtime of its own (as_library.go). It greets with its PID. Each line
 * then holds an order and a count for each library, and they all work at once.
 * The answer is a list of their figures. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_LIBRARIES 4

struct library {
	void (*carry_out)(const char *order, int count);
	char *(*own_figures)(void);
	char order[16];
	int count;
	pthread_t thread;
};

static struct library libraries[MAX_LIBRARIES];
static int library_count;

static void load(const char *path)
{
	struct library *library = &libraries[library_count++];
	void *handle = dlopen(path, RTLD_NOW);

	if (!handle)
		errx(1, "%s", dlerror());
	library->carry_out = dlsym(handle, "carry_out");
	library->own_figures = dlsym(handle, "own_figures");
	/* A call waits until the library's runtime has started. */
	library->carry_out("collect", 0);
}

static void *work(void *argument)
{
	const struct library *library = argument;

	library->carry_out(library->order, library->count);
	return NULL;
}

static int start_orders(void)
{
	for (int i = 0; i < library_count; i++) {
		struct library *library = &libraries[i];

		if (scanf("%15s %d", library->order, &library->count) != 2)
			return -1;
		pthread_create(&library->thread, NULL, work, library);
	}
	return 0;
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (int i = 1; i < argc && i <= MAX_LIBRARIES; i++)
		load(argv[i]);
	printf("%d\n", getpid());
	while (!start_orders()) {
		for (int i = 0; i < library_count; i++) {
			pthread_join(libraries[i].thread, NULL);
			printf("%c%s", i ? ',' : '[',
			       libraries[i].own_figures());
		}
		puts("]");
	}
	return 0;
}
