/* As much of Node.js as the locator and the handlers look at, with a numbering
 * of reasons that no version has. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, visibility("hidden")))
#define REASON(number, text) \
	case number:         \
		return text

struct limits {
	long unused[3];
	long old_space;
};

struct spaces {
	volatile long used;
	long semi_space;
	struct limits *limits;
};

struct tracer {
	struct spaces *heap;
	int type;
	int state;
	unsigned int reason;
	long started;
	long before;
	long after;
};

static struct limits limits = { .old_space = 64 << 20 };
static struct spaces spaces = { 1 << 20, 2 << 20, &limits };
static struct tracer tracer = { .heap = &spaces };
static volatile int logging;

const char *node_module_register(void)
{
	return "node.js/v99.0.0";
}

__attribute__((noinline)) long now(void) __asm__("_ZN2v84base9TimeTicks3NowEv");

long now(void)
{
	return clock();
}

static inline __attribute__((always_inline)) const char *text_of(
	unsigned int reason)
{
	switch (reason) {
		REASON(0, "unknown");
		REASON(1, "allocation failure");
		REASON(2, "testing");
		REASON(3, "task");
		REASON(4, "snapshot creator");
		REASON(5, "sampling profiler");
		REASON(6, "runtime");
		REASON(7, "memory reducer");
		REASON(8, "memory pressure");
		REASON(9, "measure memory");
		REASON(10, "make heap iterable");
		REASON(11, "low memory notification");
		REASON(12, "last resort");
		REASON(13, "idle task");
		REASON(14, "heap profiler");
		REASON(15, "full hash-table");
		REASON(16, "frozen");
		REASON(17, "external finalize");
		REASON(18, "deserialize");
		REASON(19, "debugger");
		REASON(20, "counters extension");
		REASON(21, "context disposal");
	default:
		return "";
	}
}

APART void print(const struct tracer *self)
{
	printf(" (+ %.1f ms in %d steps since start of marking) %s\n", 0.0, 0,
	       text_of(self->reason));
}

APART void start(struct tracer *self, long time)
{
	self->started = time;
}

APART void stop(struct tracer *self, long time)
{
	self->started -= time;
	if (logging)
		print(self);
	logging = 0;
}

APART void step(void)
{
	if (logging)
		printf("[IncrementalMarking] Step: origin: %d\n", logging);
	logging = 0;
}

APART long size_of_objects(struct spaces *heap)
{
	return heap->used;
}

APART long max_reserved(const struct spaces *heap)
{
	return 3 * heap->semi_space + heap->limits->old_space;
}

void statistics(struct spaces *heap, long *fields) __asm__(
	"_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE");

void statistics(struct spaces *heap, long *fields)
{
	fields[4] = size_of_objects(heap);
	fields[5] = max_reserved(heap);
}

APART void sweep(struct tracer *self)
{
	self->heap->used += 3000;
	self->before = size_of_objects(self->heap);
	self->heap->used -= 2000;
	self->after = size_of_objects(self->heap);
}

APART void collect(int type, unsigned int reason)
{
	start(&tracer, now());
	tracer.type = type;
	tracer.reason = reason;
	sweep(&tracer);
	stop(&tracer, now());
	logging = 0;
}

_Bool v8_initialized __asm__("_ZN4node11per_process14v8_initializedE");

/* gctrace sees that a command has started at one of its system calls. */
int main(void)
{
	v8_initialized = 1;
	getppid();
	step();
	collect(0, 1);
	collect(2, 2);
	return 0;
}
