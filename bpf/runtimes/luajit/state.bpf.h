/* LuaJIT: the Lua states that a thread runs, for probes and samples. */
#pragma once

#include "bpf/pause.bpf.h"
#include "bpf/runtimes/luajit/abi.h"

#define STATES_PER_THREAD 4

struct reading {
	__u64 total;
	__u32 strings;
	__u32 state;
};

/* One Lua state, as this thread last left it. */
struct universe {
	__u64 global;
	__s64 collection;
	struct reading left;
};

struct luajit_thread {
	struct universe current; /* So that the usual case needs no search. */
	struct universe others[STATES_PER_THREAD - 1];
	struct reading before;
	__u64 frame;
	__u32 nested;
	__u32 asked;
	__u64 lookups; /* Of strings, since the last pause. */
	__u64 samples; /* Those that could have searched for a state. */
	TARGET_COPY(copy, LUAJIT_COPY_BYTES);
};
DEFINE_THREAD_STATE(struct luajit_thread);

static __always_inline __u64 narrowed(const struct luajit_layout *layout,
				      __u64 word)
{
	return layout->width == sizeof(word) ? word : (__u32)word;
}

VERIFIED_ONCE int offer_for_polling(struct luajit_process *process,
				    __u64 global)
{
	if (!process)
		return 0;
	UNROLLED
	for (int i = 0; i < LUAJIT_POLLED_STATES; i++) {
		__u64 holder = __sync_val_compare_and_swap(&process->globals[i],
							   0, global);

		if (!holder || holder == global)
			break;
	}
	return 0;
}

/* Brings that Lua state to the front. The one longest unused drops out. */
static __always_inline void switch_to(const struct hit *hit,
				      struct luajit_thread *thread,
				      __u64 global)
{
	struct universe carried = thread->current;

	UNROLLED
	for (int i = 0; i < STATES_PER_THREAD - 1; i++) {
		struct universe next = thread->others[i];

		thread->others[i] = carried;
		carried = next;
		if (carried.global == global)
			break;
	}
	if (carried.global != global) {
		carried = (struct universe){ global, 0, thread->before };
		thread->lookups = 0;
		offer_for_polling(PROCESS_STATE(hit, struct luajit_process),
				  global);
	}
	thread->current = carried;
}
