/* Adds up an instance's samples of garbage by type, between two reports. */
#include <sys/param.h>
#include <unistd.h>

#include "model/garbage.h"
#include "trace/instances/stack_namer.h"
#include "trace/kernel/procfs.h"

#define UNKNOWN_TYPE "(unknown)"

struct sampled_type {
	uint64_t id;
	char *name;
	struct name_job *job; /* It is reading the name. */
	int64_t sampled;
	double objects;
};

struct garbage_tally {
	/* Carried from type to type, so that the estimates add up exactly. */
	double remainder;
	struct subject *subject;
	struct instance *instance;
	VECTOR(struct sampled_type *) types;
};

/* A built-in type's name lies in the interpreter's file, on a page that a fork
 * need not have touched. A handler cannot read such a page. */
struct name_job {
	struct job job;
	struct sampled_type *type; /* NULL once that is gone. */
	uint32_t tid;
	uint64_t address;
	char name[MAX_TYPE_NAME_BYTES];
};

static void read_name(struct job *job)
{
	struct name_job *reading = CONTAINER_OF(job, struct name_job, job);
	int fd = procfs_open_memory(reading->tid);

	if (fd < 0)
		return;
	procfs_read_memory(fd, reading->address, reading->name,
			   sizeof(reading->name) - 1);
	close(fd);
}

static void name_was_read(struct job *job)
{
	struct name_job *reading = CONTAINER_OF(job, struct name_job, job);

	if (reading->type) {
		reading->type->job = NULL;
		if (*reading->name)
			reading->type->name = xstrdup(reading->name);
	}
	free(reading);
}

static void find_name(const struct garbage_tally *tally,
		      struct sampled_type *type)
{
	const struct target *target = tally->subject->target;
	uint64_t address;

	string_replace(&type->name, namer_type_name(namer_of(tally->subject,
							     tally->instance),
						    type->id, &address));
	if (type->name || !address || target->ended)
		return;
	type->job = xcalloc(1, sizeof(*type->job));
	*type->job = (struct name_job){ { .owner = target->uid,
					  .run = read_name,
					  .done = name_was_read },
					type,
					target->tid,
					address,
					"" };
	workers_submit(tally->subject->table->setup.workers, &type->job->job);
}

/* Types beyond the limit share the id 0, which has no name. */
static struct sampled_type *type_for(struct garbage_tally *tally, uint64_t id)
{
	bool is_full = tally->types.count >= MAX_GARBAGE_TYPES;
	struct sampled_type *added = NULL;

	VECTOR_FOREACH(type, &tally->types)
		if ((*type)->id == id || (is_full && !(*type)->id && !added))
			added = *type;
	if (added)
		return added;
	added = xcalloc(1, sizeof(*added));
	added->id = is_full ? 0 : id;
	find_name(tally, added);
	VECTOR_PUSH(&tally->types, added);
	return added;
}

void garbage_add(struct subject *subject, struct instance *instance,
		 const struct garbage_record *record)
{
	size_t count = (record->head.header.length -
			offsetof(struct garbage_record, types)) /
		       sizeof(*record->types);
	double objects = (double)MAX(record->is_whole ? 0 : record->collected,
				     (int64_t)count);

	if (!instance->garbage) {
		instance->garbage = xcalloc(1, sizeof(*instance->garbage));
		instance->garbage->subject = subject;
		instance->garbage->instance = instance;
	}
	for (size_t i = 0; i < count; i++) {
		struct sampled_type *type =
			type_for(instance->garbage, record->types[i]);

		type->sampled++;
		type->objects += objects / (double)count;
	}
}

static void type_free(struct sampled_type *type)
{
	if (type->job)
		type->job->type = NULL;
	free(type->name);
	free(type);
}

void garbage_report(struct garbage_tally *tally, int64_t now, bool is_last)
{
	size_t kept = 0;

	if (!tally)
		return;
	VECTOR_FOREACH(each, &tally->types) {
		struct sampled_type *type = *each;
		double exact = MIN(type->objects, 1e18) + tally->remainder;
		int64_t rounded = (int64_t)(exact + 0.5);
		const struct counter counters[] = {
			{ &counter_garbage_sampled, type->sampled },
			{ &counter_garbage_est, rounded },
		};

		if (type->job && !is_last) {
			tally->types.items[kept++] = type;
			continue;
		}
		tally->remainder = exact - (double)rounded;
		instance_add_garbage(tally->instance,
				     &tally->subject->table->reporter,
				     type->name ?: UNKNOWN_TYPE, counters, now);
		type_free(type);
	}
	tally->types.count = kept;
}

void garbage_free(struct garbage_tally *tally)
{
	if (!tally)
		return;
	VECTOR_FOREACH(type, &tally->types)
		type_free(*type);
	VECTOR_FREE(&tally->types);
	free(tally);
}
