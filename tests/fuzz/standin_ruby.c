/* A stand-in for CRuby, as standin_python.c is for CPython. With -DOLD it has
 * no assertion, like 2.7; with -DINLINING=noinline, the shape that -Os
 * gives. */
#include <stdio.h>
#include <stdlib.h>

#include "standin.h"

#ifndef INLINING
#define INLINING unused
#endif

struct objspace {
	char before_flags[0x10];
	unsigned int mode : 2, other : 3, during_gc : 1;
	unsigned int hooks;
	char before_info[0x13c];
	int info;
	char before_count[0x60];
	unsigned long count;
};

const char ruby_version[] = "3.1.0";
struct objspace *current;
SEMAPHORE(ruby_semaphore);

static inline __attribute__((always_inline)) void hook(
	struct objspace *objspace, unsigned int event)
{
	if (__builtin_expect(objspace->hooks & event, 0))
		printf("%u", event);
}

static __attribute__((INLINING)) void gc_enter(struct objspace *objspace)
{
#ifndef OLD
	if (__builtin_expect(objspace->during_gc, 0)) {
		puts("during_gc != 0");
		abort();
	}
#endif
	objspace->during_gc = 1;
	fflush(NULL);
	hook(objspace, 0x2000000);
}

static __attribute__((INLINING)) void gc_exit(struct objspace *objspace)
{
	hook(objspace, 0x4000000);
	objspace->during_gc = 0;
}

static __attribute__((noinline)) void mark(struct objspace *objspace)
{
	USDT("ruby", "gc__mark__begin", ruby_semaphore, 0);
	hook(objspace, 0x800000);
	USDT("ruby", "gc__mark__end", ruby_semaphore, 0);
	USDT("ruby", "gc__sweep__begin", ruby_semaphore, 0);
	USDT("ruby", "gc__sweep__end", ruby_semaphore, 0);
}

EXPORT void gc_start(struct objspace *objspace, int reason)
{
	gc_enter(objspace);
	objspace->count++;
	objspace->info = reason;
	mark(objspace);
	gc_exit(objspace);
}

EXPORT unsigned long rb_gc_count(void)
{
	return current->count;
}

EXPORT int rb_during_gc(void)
{
	return current->during_gc;
}

int main(void)
{
	return 0;
}
