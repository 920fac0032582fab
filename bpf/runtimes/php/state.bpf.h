/* PHP: what is kept for a thread. */
#pragma once

#include "bpf/hit.bpf.h"
#include "bpf/runtimes/php/abi.h"

struct php_thread {
	__u64 address; /* Of the globals; 0 in a thread-safe build. */
	struct php_globals before;
	__u32 nested;
};
DEFINE_THREAD_STATE(struct php_thread);
