#include "runtimes/jvm/allocation.h"

#include <stdlib.h>

#include "model/event.h"

/* Each thread costs a system call. */
#define MAX_THREADS 10000
#define TRIES 2

bool allocation_layout_find(struct vm *vm, struct allocation_layout *layout)
{
	if (!vm_field_offset(vm, "Thread", "_allocated_bytes",
			     &layout->allocated))
		return false;
	if (vm_static_address(vm, "ThreadsSMRSupport", "_java_thread_list",
			      &layout->list))
		return vm_field_offset(vm, "ThreadsList", "_length",
				       &layout->length) &&
		       vm_field_offset(vm, "ThreadsList", "_threads",
				       &layout->threads);
	return vm_static_address(vm, "Threads", "_thread_list",
				 &layout->list) &&
	       vm_field_offset(vm, "JavaThread", "_next", &layout->next);
}

static bool add_thread(const struct count_query *target,
		       const struct allocation_layout *layout, uint64_t thread,
		       uint64_t *total)
{
	uint64_t own;

	if (!count_read_pointer(target, thread + layout->allocated, &own))
		return false;
	*total += own;
	return true;
}

static bool add_chain(const struct count_query *target,
		      const struct allocation_layout *layout, uint64_t thread,
		      uint64_t *total)
{
	for (int seen = 0; thread; seen++)
		if (seen == MAX_THREADS ||
		    !add_thread(target, layout, thread, total) ||
		    !count_read_pointer(target, thread + layout->next, &thread))
			return false;
	return true;
}

static bool add_array(const struct count_query *target,
		      const struct allocation_layout *layout, uint64_t list,
		      uint64_t *total)
{
	const struct memory_reader *memory = target->memory;
	uint64_t array, *threads;
	uint32_t length;
	bool was_read;

	if (!memory->read(memory, list + layout->length, &length,
			  sizeof(length)) ||
	    !length || length > MAX_THREADS ||
	    !count_read_pointer(target, list + layout->threads, &array))
		return false;
	threads = xcalloc(length, sizeof(*threads));
	was_read =
		memory->read(memory, array, threads, length * sizeof(*threads));
	for (uint32_t i = 0; was_read && i < length; i++)
		was_read = add_thread(target, layout, threads[i], total);
	free(threads);
	return was_read;
}

static bool still_holds(const struct count_query *target, uint64_t address,
			uint64_t expected)
{
	uint64_t word;

	return count_read_pointer(target, address, &word) && word == expected;
}

/* If a thread came or went meanwhile, what was read may have been freed. */
static bool try_total(const struct count_query *target,
		      const struct allocation_layout *layout, uint64_t *total)
{
	uint64_t exited, list;

	if (!count_read_pointer(target, layout->exited, &exited) ||
	    !count_read_pointer(target, layout->list, &list))
		return false;
	*total = exited;
	return (layout->next ? add_chain : add_array)(target, layout, list,
						      total) &&
	       still_holds(target, layout->list, list) &&
	       still_holds(target, layout->exited, exited);
}

int64_t allocation_total(const struct count_query *target,
			 const struct allocation_layout *layout)
{
	uint64_t total;

	for (int i = 0; i < TRIES; i++)
		if (try_total(target, layout, &total) && total <= INT64_MAX)
			return (int64_t)total;
	return UNKNOWN;
}
