/* Polls the counters that belong to no pause. Reading a target's memory can
 * hang, so that is a worker's job. */
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "trace/processes/process_table.h"

#define POLL_AT_MOST_EVERY (200 * MILLISECOND)
/* So that a slow poll takes a tenth of a core at most. */
#define RESTS_PER_POLL 10

struct sampling {
	struct job job;
	struct targets *targets;
	struct image_key key;
	poll_fn *hook;
	struct plan plan;
	struct image image;
	bool from_start;
	uint64_t memo[POLL_MEMO_BYTES / sizeof(uint64_t)];
	counter_list counters;
};

static bool read_memory(const struct memory_reader *reader, uint64_t address,
			void *into, size_t size)
{
	struct iovec local = { into, size },
		     remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(reader->pid, &local, 1, &remote, 1, 0) ==
	       (ssize_t)size;
}

static void run_sampling(struct job *job)
{
	struct sampling *sampling = CONTAINER_OF(job, struct sampling, job);
	struct memory_reader memory = { read_memory,
					(int)sampling->key.process.pid };

	sampling->hook(&(struct poll){ &sampling->plan, sampling->image.state,
				       &memory, sampling->memo,
				       sampling->from_start },
		       &sampling->counters);
}

static void sampling_done(struct job *job)
{
	struct sampling *sampling = CONTAINER_OF(job, struct sampling, job);
	const struct target *target =
		targets_find(sampling->targets, &sampling->key.process);
	struct observation *observation =
		target ? target_observation(target, sampling->key.runtime) :
			 NULL;
	int64_t now = clock_monotonic();

	if (observation && observation->being_polled) {
		observation->being_polled = false;
		observation->next_poll =
			now + MAX(POLL_AT_MOST_EVERY,
				  RESTS_PER_POLL * (now - job->started));
		memcpy(observation->memo, sampling->memo, POLL_MEMO_BYTES);
		observation_add_sample(observation,
				       &sampling->targets->reporter,
				       &sampling->counters, now);
	}
	VECTOR_FREE(&sampling->counters);
	free(sampling);
}

static void *memo_of(struct observation *observation)
{
	if (!observation->memo)
		observation->memo = xcalloc(1, POLL_MEMO_BYTES);
	return observation->memo;
}

static void begin_sampling(struct targets *targets,
			   struct observation *observation, poll_fn *hook)
{
	struct sampling *sampling;
	struct image image;

	if (!hook || !observation->process || observation->ended ||
	    observation->being_polled ||
	    !kernel_read_image(targets->kernel, &observation->key, &image))
		return;
	sampling = xcalloc(1, sizeof(*sampling));
	*sampling = (struct sampling){
		.job = { .owner = observation->uid,
			 .run = run_sampling,
			 .done = sampling_done },
		.targets = targets,
		.key = observation->key,
		.hook = hook,
		.plan = *file_plan(observation->file),
		.image = image,
		.from_start = observation->from_start,
	};
	memcpy(sampling->memo, memo_of(observation), POLL_MEMO_BYTES);
	observation->being_polled = true;
	workers_submit(targets->workers, &sampling->job);
}

void sampling_poll_if_due(struct targets *targets,
			  struct observation *observation)
{
	if (clock_monotonic() >= observation->next_poll && !targets->stopping)
		begin_sampling(targets, observation,
			       runtimes[observation->key.runtime]->poll);
}

void sampling_poll_image(struct targets *targets,
			 struct observation *observation,
			 const struct image *image, int64_t now)
{
	poll_fn *hook = runtimes[observation->key.runtime]->poll;
	const struct plan *plan = file_plan(observation->file);
	counter_list counters = { 0 };

	if (!hook || !plan || !observation->process)
		return;
	hook(&(struct poll){ plan, image->state, NULL, memo_of(observation),
			     observation->from_start },
	     &counters);
	observation_add_sample(observation, &targets->reporter, &counters, now);
	VECTOR_FREE(&counters);
}

void sampling_take_last(struct targets *targets)
{
	struct target *target;

	workers_wait(targets->workers, SECOND);
	TAILQ_FOREACH(target, &targets->running, link) {
		VECTOR_FOREACH(item, &target->observations) {
			const struct runtime *runtime =
				runtimes[(*item)->key.runtime];

			begin_sampling(targets, *item,
				       runtime->poll ? runtime->poll :
						       runtime->last_poll);
		}
	}
	workers_wait(targets->workers, 2 * SECOND);
}
