#include "trace/instances/count_reading.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "trace/instances/memory_reader.h"
#include "trace/instances/startup.h"

/* Python's subinterpreters, and Go runtimes in one process, collect at the same
 * time. This many more collections may be in progress in a busy process. */
#define CONCURRENT_COLLECTIONS 3
/* A count beyond this is some other data. The limit also keeps the audit's
 * arithmetic from overflowing. */
#define MAX_OWN_COUNT (UINT64_C(1) << 48)

int64_t probed_collections(const struct instance_state *state,
			   bool first_thread_only)
{
	return (int64_t)(state->first_thread_collections +
			 (first_thread_only ? 0 : state->other_collections));
}

int64_t slack_of(const struct runtime *runtime)
{
	return MAX(runtime->max_collections_per_pause, 1);
}

static enum count_result read_file_count(const struct count_reading *request,
					 const struct counted_file *file,
					 struct count_query query,
					 struct own_count *count)
{
	query.plan = &file->plan;
	if (!file->plan.has_count)
		return COUNT_NONE;
	if (!find_load_bias(request->kernel, request->tid, &file->mapping,
			    &file->plan, &query.load_bias))
		return COUNT_UNREADABLE;
	return runtimes[file->plan.runtime]->read_count(&query, count);
}

/* Adds up the distinct counters of all the files. */
static enum count_result read_counts(const struct count_reading *request,
				     struct count_query query,
				     struct own_count *sum)
{
	enum count_result result = COUNT_READ;
	address_list sources = { 0 };

	for (size_t i = 0; i < request->files.count; i++) {
		struct own_count count = { 0 };

		result = read_file_count(request, &request->files.items[i],
					 query, &count);
		if (result == COUNT_NOT_STARTED && request->files.count > 1)
			result = COUNT_UNREADABLE;
		if (result != COUNT_READ)
			break;
		if (!i) {
			*sum = count;
		} else if (!address_list_has(&sources, count.source)) {
			sum->collections += count.collections;
			sum->scope += count.scope;
			sum->words.count = 0;
		}
		VECTOR_PUSH(&sources, count.source);
	}
	VECTOR_FREE(&sources);
	return result == COUNT_READ && sum->collections > MAX_OWN_COUNT ?
		       COUNT_UNREADABLE :
		       result;
}

/* All zeroes if no probe has been hit yet. */
static void read_state(const struct count_reading *request,
		       struct instance_state *state)
{
	if (!kernel_read_state(request->kernel, &request->key, state))
		memset(state, 0, sizeof(*state));
}

static void tell_location(const struct count_reading *request,
			  const struct count_words *words)
{
	kernel_set_count_location(
		request->kernel,
		&(struct count_location){ request->key.process,
					  request->key.runtime, *words });
}

static void take_with(struct count_reading *request, struct count_query query)
{
	struct instance_state before, after;
	struct own_count count = { 0 };
	bool at_rest;

	read_state(request, &before);
	request->result = read_counts(request, query, &count);
	/* A runtime that was shut down has freed the words of its count. */
	if (request->result != COUNT_READ) {
		tell_location(request, &(struct count_words){ 0 });
		return;
	}
	read_state(request, &after);
	at_rest = before.hits == after.hits && !before.open_since &&
		  !after.open_since;
	request->first_thread_only = count.first_thread_only;
	request->reading = (struct audit_reading){
		.own = (int64_t)count.collections,
		.probed_before =
			probed_collections(&before, count.first_thread_only),
		.probed_after =
			probed_collections(&after, count.first_thread_only),
		.slack = slack_of(runtimes[request->key.runtime]) +
			 (at_rest ? 0 : CONCURRENT_COLLECTIONS),
		.at_rest = at_rest,
		.is_partial = count.is_partial,
		.scope = count.scope,
		.sources = request->files.count,
	};
	tell_location(request, &count.words);
}

void count_reading_take(struct count_reading *request)
{
	struct memory_reader memory = memory_reader_open(request->tid);
	struct count_query query = { .memory = &memory };
	struct task_record thread;

	request->result = COUNT_UNREADABLE;
	if (memory.fd < 0)
		return;
	if (kernel_describe_thread(request->kernel, &request->key.process,
				   request->tid, &thread)) {
		if (request->tid == request->key.process.pid)
			query.thread_pointer = thread.thread_pointer;
		query.is_fork = thread.is_fork;
		take_with(request, query);
	}
	close(memory.fd);
}
