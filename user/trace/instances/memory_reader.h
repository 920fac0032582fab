/* Gives a runtime's hooks a way to read a traced process. */
#pragma once

#include "runtimes/own_count.h"
#include "trace/kernel/procfs.h"

static inline bool read_through_procfs(const struct memory_reader *reader,
				       uint64_t address, void *into,
				       size_t size)
{
	return procfs_read_memory(reader->fd, address, into, size);
}

/* Its `fd` is below 0 if that failed. Otherwise close it. Ask the kernel
 * afterwards whether the thread still runs the expected program: only then is
 * this known to be that program's memory. */
static inline struct memory_reader memory_reader_open(uint32_t tid)
{
	return (struct memory_reader){ read_through_procfs,
				       procfs_open_memory(tid) };
}
