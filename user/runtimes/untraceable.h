/* Programs that gctrace recognises only in order to say that it cannot trace
 * them. Without that, "nothing found" would read as "no collector here". */
#pragma once

#include "binary/binary.h"

struct untraceable {
	const char *name; /* Where a runtime's name would stand. */
	/* The runtime that a user may take it for, or NULL. */
	const char *resembles;
	bool hides_any_runtime;
	/* Quick, since every file on the host is asked. */
	bool (*recognise)(struct binary *binary);
	const char *reason;
};

extern const struct untraceable untraceables[];
extern const size_t untraceable_count;

/* What the file is, or NULL. `wanted` has a bit for each runtime: one who asks
 * only for Ruby is not told of Erlang. */
const struct untraceable *untraceable_recognise(struct binary *binary,
						uint32_t wanted);
