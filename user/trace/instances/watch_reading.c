#include "trace/instances/watch_reading.h"

#include <unistd.h>

#include "trace/instances/memory_reader.h"
#include "trace/instances/startup.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/ticks.h"

static const struct runtime *runtime_of(const struct watch_reading *reading)
{
	return runtimes[reading->key.runtime];
}

/* BPF copies the same words at each sample, and at the process's exit. */
static void read_count(struct watch_reading *reading,
		       const struct count_query *query)
{
	reading->result = reading->plan.has_count ?
				  runtime_of(reading)->read_count(
					  query, &reading->count) :
				  COUNT_NONE;
	if (reading->result != COUNT_READ)
		reading->count = (struct own_count){ 0 };
	if (reading->result != COUNT_NONE)
		kernel_set_count_location(
			reading->kernel,
			&(struct count_location){ reading->key.process,
						  reading->key.runtime,
						  reading->count.words });
}

static void start_samples(struct watch_reading *reading,
			  const struct count_query *query)
{
	const struct sample_hooks *hooks = &runtime_of(reading)->samples;
	struct watch watch = {
		.key = reading->key,
		.plan = reading->slot,
		.load_bias = query->load_bias,
		.code_start = query->load_bias + reading->plan.code.address,
		.code_bytes = reading->plan.code.size,
	};

	if (runs_translated(reading->tid, watch.code_start))
		problem_set(&reading->problem,
			    "it runs under Valgrind or another translator, "
			    "which hides its registers; run it natively");
	else if (!hooks->locate ||
		 hooks->locate(query, &reading->count, &watch))
		reading->is_watched = !ticks_watch(reading->kernel, &watch,
						   &reading->problem);
}

static void answer(struct flag_question *question,
		   const struct memory_reader *memory)
{
	const struct gc_flag *flag = &question->flag;
	uint32_t word;

	question->is_over =
		memory->read(memory, flag->address, &word, sizeof(word)) &&
		(word & flag->mask) != flag->value;
}

static void take_with(struct watch_reading *reading,
		      const struct count_query *query)
{
	const struct sample_hooks *hooks = &runtime_of(reading)->samples;

	VECTOR_FOREACH(question, &reading->questions)
		answer(question, query->memory);
	read_count(reading, query);
	if (!reading->is_watched)
		start_samples(reading, query);
	if (hooks->read_pauses && reading->result == COUNT_READ &&
	    reading->pauses_read != UNKNOWN)
		hooks->read_pauses(query, &reading->count,
				   (uint64_t)reading->pauses_read,
				   &reading->pauses);
}

/* The program is loaded first, so that counts and samples start together. */
void watch_reading_take(struct watch_reading *reading)
{
	struct memory_reader memory;
	struct count_query query = { .plan = &reading->plan,
				     .memory = &memory,
				     .is_sampled = true };
	struct task_record thread;

	reading->result = COUNT_UNREADABLE;
	if (!reading->is_watched)
		ticks_prepare(reading->kernel, reading->key.runtime,
			      &reading->problem);
	memory = memory_reader_open(reading->tid);
	if (!kernel_describe_thread(reading->kernel, &reading->key.process,
				    reading->tid, &thread)) {
		*reading->problem.text = '\0';
	} else if (memory.fd < 0) {
		explain_open_failure(-memory.fd, &reading->problem);
	} else if (find_load_bias(reading->kernel, reading->tid,
				  &reading->mapping, &reading->plan,
				  &query.load_bias)) {
		if (reading->tid == reading->key.process.pid)
			query.thread_pointer = thread.thread_pointer;
		query.is_fork = thread.is_fork;
		take_with(reading, &query);
	}
	if (memory.fd >= 0)
		close(memory.fd);
}

void watch_reading_free(struct watch_reading *reading)
{
	VECTOR_FREE(&reading->questions);
	VECTOR_FREE(&reading->pauses);
}
