/* Polls the counters that belong to no pause. Reading a target's memory can
 * hang, so that is a worker's job. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/instances/gauge.h"
#include "trace/instances/memory_reader.h"
#include "trace/instances/subject.h"

#define POLL_AT_MOST_EVERY (200 * MILLISECOND)
/* So that a slow poll takes a tenth of a core at most. */
#define RESTS_PER_POLL 10

struct polling {
	struct job job;
	struct instance_table *table;
	struct instance_key key;
	uint32_t tid;
	poll_fn *hook;
	struct plan plan;
	struct instance_state state;
	bool from_start;
	bool is_sampled;
	uint64_t memo[POLL_MEMO_BYTES / sizeof(uint64_t)];
	counter_list counters;
};

static void run_polling(struct job *job)
{
	struct polling *polling = CONTAINER_OF(job, struct polling, job);
	struct memory_reader memory = memory_reader_open(polling->tid);
	bool in_reach = memory.fd >= 0 &&
			kernel_still_runs(polling->table->setup.kernel,
					  &polling->key.process, polling->tid);

	polling->hook(&(struct poll){ &polling->plan, polling->state.own,
				      in_reach ? &memory : NULL, polling->memo,
				      polling->from_start,
				      polling->is_sampled },
		      &polling->counters);
	if (memory.fd >= 0)
		close(memory.fd);
}

static void polling_done(struct job *job)
{
	struct polling *polling = CONTAINER_OF(job, struct polling, job);
	const struct subject *subject =
		subject_find(polling->table, &polling->key.process);
	struct instance *instance =
		subject ? subject_instance(subject, polling->key.runtime) :
			  NULL;
	int64_t now = clock_monotonic();

	if (instance && instance->being_polled) {
		instance->being_polled = false;
		instance->next_poll =
			now + MAX(POLL_AT_MOST_EVERY,
				  RESTS_PER_POLL * (now - job->started));
		memcpy(instance->memo, polling->memo, POLL_MEMO_BYTES);
		instance_add_sample(instance, &polling->table->reporter,
				    &polling->counters, now);
	}
	VECTOR_FREE(&polling->counters);
	free(polling);
}

static void *memo_of(struct instance *instance)
{
	if (!instance->memo)
		instance->memo = xcalloc(1, POLL_MEMO_BYTES);
	return instance->memo;
}

static void begin_polling(struct subject *subject, struct instance *instance,
			  poll_fn *hook)
{
	struct instance_table *table = subject->table;
	struct polling *polling;
	struct instance_state state;

	if (!hook || !instance->process || instance->ended ||
	    instance->being_polled ||
	    !kernel_read_state(table->setup.kernel, &instance->key, &state))
		return;
	polling = xcalloc(1, sizeof(*polling));
	*polling = (struct polling){
		.job = { .owner = subject->target->uid,
			 .run = run_polling,
			 .done = polling_done },
		.table = table,
		.key = instance->key,
		.tid = subject->target->tid,
		.hook = hook,
		.plan = *file_plan(instance->file),
		.state = state,
		.from_start = instance->from_start,
		.is_sampled = instance->watcher,
	};
	memcpy(polling->memo, memo_of(instance), POLL_MEMO_BYTES);
	instance->being_polled = true;
	workers_submit(table->setup.workers, &polling->job);
}

void poll_if_due(struct subject *subject, struct instance *instance)
{
	if (clock_monotonic() >= instance->next_poll &&
	    !subject->table->stopping)
		begin_polling(subject, instance,
			      runtimes[instance->key.runtime]->poll);
}

void poll_state(struct subject *subject, struct instance *instance,
		const struct instance_state *state, int64_t now)
{
	poll_fn *hook = runtimes[instance->key.runtime]->poll;
	const struct plan *plan = file_plan(instance->file);
	counter_list counters = { 0 };

	if (!hook || !plan || !instance->process)
		return;
	hook(&(struct poll){ plan, state->own, NULL, memo_of(instance),
			     instance->from_start, instance->watcher },
	     &counters);
	instance_add_sample(instance, &subject->table->reporter, &counters,
			    now);
	VECTOR_FREE(&counters);
}

void instance_table_take_last_polls(struct instance_table *table)
{
	struct subject *subject;

	table->stopping = true;
	gauges_take_last_readings(table);
	workers_wait(table->setup.workers, SECOND);
	TAILQ_FOREACH(subject, &table->running, link) {
		VECTOR_FOREACH(item, &subject->instances) {
			const struct runtime *runtime =
				runtimes[(*item)->key.runtime];

			begin_polling(subject, *item,
				      runtime->poll ? runtime->poll :
						      runtime->last_poll);
		}
	}
	workers_wait(table->setup.workers, 2 * SECOND);
}
