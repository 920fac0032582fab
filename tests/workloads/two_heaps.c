/* The stand-in for Node.js with as much of V8's isolates as the audit looks at.
 * Like an addon that sandboxes scripts, it runs a second one on its first
 * thread. Orders: "own N" and "other N" collect, "unseen N" does so out of the
 * probes' sight, and "enter" and "leave" move into and out of the second.
 * "dispose" leaves other data where the first one was. */
#define main brief_main
#include "../fuzz/standin_node.c" // NOLINT(bugprone-suspicious-include)
#undef main

#include <string.h>

struct heap {
	struct isolate *isolate;
	unsigned int count;
};

struct entry {
	int times;
	void *previous_thread_data;
	struct isolate *previous_isolate;
};

struct isolate {
	char roots[0x4000];
	struct heap heap;
	struct entry *entry;
};

static struct isolate own = { .heap = { &own }, .entry = &(struct entry){ 1 } };
static struct isolate other = { .heap = { &other, 1000 },
				.entry = &(struct entry){ 1, NULL, &own } };
static __thread struct isolate *volatile current;

APART void prologue(struct heap *heap)
{
	if (logging)
		puts("V8.GC_HEAP_PROLOGUE_SAFEPOINT");
	heap->count++;
}

APART void collect_heap(struct heap *heap, unsigned int reason)
{
	prologue(heap);
	collect(0, reason);
}

void low_memory(struct isolate *isolate) __asm__(
	"_ZN2v87Isolate21LowMemoryNotificationEv");
_Bool is_in_use(struct isolate *isolate) __asm__("_ZN2v87Isolate7IsInUseEv");

void low_memory(struct isolate *isolate)
{
	collect_heap(&isolate->heap, 11);
	logging = 0;
}

_Bool is_in_use(struct isolate *isolate)
{
	return isolate->entry;
}

/* The audit passes over a process that has used next to no CPU. */
static void work(void)
{
	for (clock_t began = clock(); clock() - began < CLOCKS_PER_SEC / 50;)
		;
}

static void obey(const char *order, int number)
{
	if (!strcmp(order, "enter")) {
		current = &other;
	} else if (!strcmp(order, "leave")) {
		current = &own;
	} else if (!strcmp(order, "dispose")) {
		current = NULL;
		own.heap = (struct heap){ NULL, 5000 };
	} else if (!strcmp(order, "unseen")) {
		while (number--)
			prologue(&own.heap);
	} else {
		while (number--)
			low_memory(strcmp(order, "own") ? &other : &own);
	}
}

int main(void)
{
	char line[64], order[16];

	v8_initialized = 1;
	current = &own;
	printf("%d\n", getpid());
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		int number = 0;

		if (sscanf(line, "%15s %d", order, &number) > 0)
			obey(order, number);
		work();
		printf("%u\n", own.heap.count);
	}
	return 0;
}
