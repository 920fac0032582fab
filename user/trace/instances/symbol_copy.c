/* A compiled program's frames are addresses, which a table in its file names.
 * That is copied on a worker, so that the event loop never waits for a file,
 * and the last frames of a process that has gone can still be named. */
#include <unistd.h>

#include "trace/instances/stack_namer.h"
#include "trace/instances/startup.h"
#include "trace/kernel/procfs.h"

struct symbol_copy {
	const struct file *file; /* Its key in the table. */
	uint8_t *bytes;		 /* NULL until they have been read. */
	int users;
};

struct symbol_use {
	struct job job;
	struct instance_table *table;
	struct symbol_copy *copy;
	bool is_being_read;
	bool has_ended;

	/* These belong to the worker while it runs. */
	struct plan plan;
	struct mapping_record mapping;
	uint32_t tid;
	bool wants_bytes;
	uint8_t *bytes;
	bool has_bias;
	uint64_t load_bias;
};

static void read_symbols(struct job *job)
{
	struct symbol_use *use = CONTAINER_OF(job, struct symbol_use, job);
	size_t size = use->plan.symbols.size;
	char *path;
	int fd;

	use->has_bias =
		find_load_bias(use->table->setup.kernel, use->tid,
			       &use->mapping, &use->plan, &use->load_bias);
	if (!use->wants_bytes)
		return;
	path = procfs_mapped_path(use->tid, &use->mapping);
	fd = procfs_open_mapped(use->tid, &use->mapping, path);
	free(path);
	if (fd < 0)
		return;
	use->bytes = xcalloc(size, 1);
	if (!procfs_read_memory(fd, use->plan.symbols.offset, use->bytes,
				size)) {
		free(use->bytes);
		use->bytes = NULL;
	}
	close(fd);
}

static void symbols_were_read(struct job *job)
{
	struct symbol_use *use = CONTAINER_OF(job, struct symbol_use, job);

	use->is_being_read = false;
	if (use->has_ended || use->copy->bytes)
		free(use->bytes);
	else
		use->copy->bytes = use->bytes;
	if (use->has_ended)
		free(use);
}

static struct symbol_copy *copy_for(struct instance_table *table,
				    const struct file *file)
{
	struct symbol_copy *copy;

	table->symbol_copies.compare = index_compare_addresses;
	copy = index_find(&table->symbol_copies, &file);
	if (!copy) {
		copy = xcalloc(1, sizeof(*copy));
		copy->file = file;
		index_add(&table->symbol_copies, copy);
	}
	copy->users++;
	return copy;
}

struct symbol_use *symbols_begin_use(struct subject *subject,
				     const struct instance *instance)
{
	const struct target *target = subject->target;
	const struct plan *plan = file_plan(instance->file);
	struct symbol_use *use;

	VECTOR_FOREACH(mapped, &target->files) {
		if (mapped->file != instance->file || !plan->symbols.size)
			continue;
		use = xcalloc(1, sizeof(*use));
		*use = (struct symbol_use){
			.job = { .owner = target->uid,
				 .run = read_symbols,
				 .done = symbols_were_read },
			.table = subject->table,
			.copy = copy_for(subject->table, instance->file),
			.is_being_read = true,
			.plan = *plan,
			.mapping = mapped->mapping,
			.tid = target->tid,
		};
		use->mapping.process = instance->key.process;
		use->wants_bytes = !use->copy->bytes;
		workers_submit(subject->table->setup.workers, &use->job);
		return use;
	}
	return NULL;
}

bool symbols_are_being_read(const struct symbol_use *use)
{
	return use && use->is_being_read;
}

void symbols_offer(const struct symbol_use *use, struct frame_query *query)
{
	if (!use || use->is_being_read || !use->has_bias)
		return;
	query->symbols = use->copy->bytes;
	query->load_bias = use->load_bias;
}

void symbols_end_use(struct symbol_use *use)
{
	if (!use)
		return;
	if (!--use->copy->users) {
		index_remove(&use->table->symbol_copies, use->copy);
		free(use->copy->bytes);
		free(use->copy);
	}
	use->has_ended = true;
	if (!use->is_being_read)
		free(use);
}
