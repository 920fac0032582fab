#include <string.h>

#include "base/clock.h"
#include "trace/files/file.h"

#define RETRY_AFTER (5 * SECOND)
/* What is remembered of files that nobody uses. A plan takes 4 KiB. */
#define MAX_REMEMBERED 16384
#define MAX_REMEMBERED_PLANS 256

static int compare_keys(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct file_key));
}

struct file_table *file_table_new(const struct file_table_setup *setup)
{
	struct file_table *table = xcalloc(1, sizeof(*table));

	table->setup = *setup;
	table->by_key.compare = compare_keys;
	TAILQ_INIT(&table->all);
	return table;
}

static void forget(struct file_table *table, struct file *file)
{
	for (size_t slot = 0; slot < MAX_PLANS; slot++)
		if (table->last_in_slot[slot] == file)
			table->last_in_slot[slot] = NULL;
	index_remove(&table->by_key, file);
	TAILQ_REMOVE(&table->all, file, link);
	free(file->analysis);
	free(file->path);
	free(file->obstacle);
	free(file);
}

void file_table_free(struct file_table *table)
{
	if (!table)
		return;
	LIST_FOREACH_SAFELY(file, &table->all, link)
		forget(table, file);
	VECTOR_FREE(&table->changed);
	free(table);
}

void file_set_state(struct file *file, enum file_state state)
{
	file->state = state;
	if (!file->users || file->queued)
		return;
	file->queued = true;
	VECTOR_PUSH(&file->table->changed, file_use(file));
}

void file_block(struct file *file, const struct problem *problem)
{
	string_replace(&file->obstacle, problem->text);
	file->retry_at = clock_monotonic() + RETRY_AFTER;
	file_set_state(file, FILE_BLOCKED);
}

struct file *file_table_take_changed(struct file_table *table)
{
	struct file *file;

	if (!table->changed.count)
		return NULL;
	file = table->changed.items[--table->changed.count];
	file->queued = false;
	return file;
}

static struct file *find_or_add(struct file_table *table,
				const struct file_key *key)
{
	struct file *file = index_find(&table->by_key, key);

	if (file) {
		TAILQ_REMOVE(&table->all, file, link);
	} else {
		file = xcalloc(1, sizeof(*file));
		file->key = *key;
		file->table = table;
		file->slot = file->open.fd = -1;
		index_add(&table->by_key, file);
	}
	TAILQ_INSERT_TAIL(&table->all, file, link);
	return file;
}

static bool is_busy(const struct file *file)
{
	return file->state == FILE_OPENING || file->state == FILE_LIVE ||
	       file->state == FILE_CLOSING || file->pins;
}

/* While it is being written, another verdict would not last either. */
static bool may_have_been_overwritten(const struct file *file,
				      const struct mapping_record *mapping)
{
	return file->size != mapping->size ||
	       (mapping->writers <= 0 &&
		(file->was_being_written ||
		 (mapping->changed && mapping->changed != file->changed)));
}

static bool is_due_to_open(const struct file *file,
			   const struct mapping_record *mapping)
{
	if (is_busy(file))
		return false;
	if (file->state == FILE_BLOCKED)
		return !file->users || clock_monotonic() >= file->retry_at;
	return file->state == FILE_IDLE ||
	       may_have_been_overwritten(file, mapping);
}

struct file *file_table_use_mapped(struct file_table *table,
				   const struct mapping_record *mapping,
				   uint32_t tid, uint32_t uid)
{
	struct file *file = find_or_add(table, &mapping->file);

	if (!table->closing && is_due_to_open(file, mapping)) {
		file->owner = uid;
		file_begin_opening(file, mapping, tid);
	}
	if (file->state == FILE_NO_RUNTIME)
		return NULL;
	if (file->state == FILE_TRACEABLE && !table->closing &&
	    !table->setup.survey) {
		file->owner = uid;
		file_make_live(file);
	}
	return file_use(file);
}

/* A hit may be read after its file's probes have gone, as when a lease breaks
 * before the process is known. It still counts. */
struct file *file_table_with_slot(const struct file_table *table, uint32_t slot,
				  uint32_t runtime)
{
	struct file *file = slot < MAX_PLANS ? table->last_in_slot[slot] : NULL;

	return file && file->analysis &&
			       file->analysis->plan.runtime == runtime ?
		       file :
		       NULL;
}

bool file_table_has_had(const struct file_table *table, uint32_t runtime)
{
	return table->live_runtimes & 1U << runtime;
}

void file_table_check_leases(struct file_table *table)
{
	for (size_t slot = 0; slot < MAX_PLANS; slot++)
		if (table->by_slot[slot])
			file_release_if_due(table->by_slot[slot]);
}

static bool can_forget(const struct file *file)
{
	return !file->users && !is_busy(file);
}

void file_table_tidy(struct file_table *table)
{
	const struct file *each;
	int plans = 0;

	file_table_check_leases(table);
	if (table->by_key.count <= MAX_REMEMBERED_PLANS)
		return;
	TAILQ_FOREACH(each, &table->all, link)
		plans += can_forget(each) && each->analysis;
	LIST_FOREACH_SAFELY(file, &table->all, link) {
		bool too_many =
			table->by_key.count > MAX_REMEMBERED ||
			(plans > MAX_REMEMBERED_PLANS && file->analysis);

		if (too_many && can_forget(file)) {
			plans -= file->analysis != NULL;
			forget(table, file);
		}
	}
}

void file_table_close(struct file_table *table)
{
	table->closing = true;
	file_table_check_leases(table);
}

struct file *file_use(struct file *file)
{
	file->users++;
	return file;
}

void file_end_use(struct file *file)
{
	if (--file->users)
		return;
	file->idle_since = clock_monotonic();
	file_release_if_due(file);
}

struct file *file_pin(struct file *file)
{
	file->pins++;
	return file_use(file);
}

void file_unpin(struct file *file)
{
	if (!--file->pins && file->state == FILE_CLOSING)
		file_finish_release(file);
	file_end_use(file);
}

enum file_state file_state(const struct file *file)
{
	return file->state;
}

bool file_hangs(const struct file *file)
{
	return file->hung;
}

const struct plan *file_plan(const struct file *file)
{
	return file->analysis &&
			       file->analysis->verdict != VERDICT_UNTRACEABLE ?
		       &file->analysis->plan :
		       NULL;
}

const char *file_runtime_name(const struct file *file)
{
	return file->analysis ? analysis_runtime_name(file->analysis) : NULL;
}

const char *file_path(const struct file *file)
{
	return file->path ? file->path : "one of its files";
}

const char *file_obstacle(const struct file *file)
{
	return file->obstacle;
}

const struct file_stamp *file_stamp(const struct file *file)
{
	return &file->stamp;
}

uint32_t file_slot(const struct file *file)
{
	return (uint32_t)file->slot;
}

int64_t file_probed_since(const struct file *file)
{
	return file->probed_since;
}

struct file_notes *file_notes(struct file *file)
{
	return &file->notes;
}
