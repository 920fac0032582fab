/* Replaces kernel/ticks.c. No fake program can be sampled. */
#include "trace/kernel/ticks.h"

#include "base/units.h"

int64_t ticks_period_ns(void)
{
	return 4 * MILLISECOND;
}

void ticks_create_state(struct kernel *kernel, const struct instance_key *key,
			uint32_t slot)
{
	(void)kernel;
	(void)key;
	(void)slot;
}

int ticks_prepare(struct kernel *kernel, uint32_t runtime,
		  struct problem *problem)
{
	(void)kernel;
	(void)runtime;
	return FAIL(problem, "the fake kernel has no ticks");
}

int ticks_watch(struct kernel *kernel, const struct watch *watch,
		struct problem *problem)
{
	return ticks_prepare(kernel, watch->key.runtime, problem);
}
