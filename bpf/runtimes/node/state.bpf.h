/* Node.js: what is kept for a thread. */
#pragma once

#include "bpf/hit.bpf.h"

struct node_thread {
	__s64 marking;	     /* The collection that its steps lead to, or 0. */
	__u64 left;	     /* Bytes in use after its last collection. */
	__u64 helpers_since; /* See count_helpers(). */
};
DEFINE_THREAD_STATE(struct node_thread);
