/* Reads one process's title, cgroups and mappings. That takes a lock which the
 * process can hold for ever, so it is a worker's job. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/shortage.h"
#include "trace/processes/entry.h"
#include "trace/processes/origin.h"

/* Workers retitle themselves soon after the fork, and seldom later. */
#define SOONEST_LOOK_AGAIN (50 * MILLISECOND)
#define LATEST_LOOK_AGAIN (60 * SECOND)
#define RETRY_AFTER_FAILURE (1 * SECOND)

struct look {
	struct job job;
	struct process_table *table;
	struct process_key key;
	bool at_mappings;
	const char *pattern; /* That of --match, if it still matters. */
	uint32_t tid;
	int error; /* The errno of a shortage, or of listing the mappings. */
	char *command;
	enum long_command long_command;
	char *cgroups;
	struct origin origin;
	mapping_list mappings;
};

static char *read_text(struct look *look, char *(*read_of)(uint32_t tid))
{
	char *text;

	errno = 0;
	text = read_of(look->tid);
	if (!text && is_shortage(errno))
		look->error = errno;
	return text;
}

static void read_through_thread(struct look *look, uint32_t tid)
{
	look->tid = tid;
	look->command = read_text(look, procfs_command);
	look->cgroups = read_text(look, procfs_cgroups);
	if (look->at_mappings && !look->error)
		look->error = -kernel_list_mappings(look->table->setup.kernel,
						    look->key.pid, tid,
						    &look->mappings);
}

/* A pattern can take long over so much text, and glibc locks a compiled one
 * while it matches. So this has a copy that the event loop does not wait for.
 */
static void match_and_cut_command(struct look *look)
{
	regex_t match;

	if (!look->command || strlen(look->command) <= MAX_COMMAND)
		return;
	if (look->pattern && !regcomp(&match, look->pattern, MATCH_FLAGS)) {
		look->long_command =
			regexec(&match, look->command, 0, NULL, 0) ?
				LONG_COMMAND_DIFFERS :
				LONG_COMMAND_MATCHES;
		regfree(&match);
	}
	look->command[MAX_COMMAND] = '\0';
}

static void run_look(struct job *job)
{
	struct look *look = CONTAINER_OF(job, struct look, job);
	uint32_t other;

	read_through_thread(look, look->key.pid);
	/* Once its first thread has exited, a process shows nothing there. */
	if (!look->command && !look->mappings.count && !look->error &&
	    (other = procfs_other_thread(look->key.pid))) {
		free(look->cgroups);
		read_through_thread(look, other);
	}
	match_and_cut_command(look);
	look->origin = origin_read(look->tid, look->cgroups);
}

/* Code that has been moved shows as a part of the file, followed by code that
 * is not the file's. Padding may lie between the file's first pages and that.
 */
static void note_moved_code(const mapping_list *all,
			    const struct mapping_record *mapping,
			    struct mapped_file *mapped)
{
	const struct mapping_record *next = mapping + 1;
	uint64_t file_start =
		mapping->start - mapping->page_offset * (uint64_t)getpagesize();

	if (next == all->items + all->count || !next->executable ||
	    next->file.inode == mapping->file.inode ||
	    next->start - file_start >= mapping->size)
		return;
	mapped->moved_from = next->start - file_start;
	mapped->moved_to = next->end - file_start;
}

/* In the middle of an exec, a program is there without its code. */
static bool has_any_code(const mapping_list *all)
{
	VECTOR_FOREACH(mapping, all)
		if (mapping->executable)
			return true;
	return false;
}

static void replace_files(struct entry *entry, const struct look *look)
{
	struct target *target = &entry->target;
	__typeof__(target->files) old = target->files;
	bool has_loaded = has_any_code(&look->mappings);

	memset(&target->files, 0, sizeof(target->files));
	VECTOR_FOREACH(mapping, &look->mappings) {
		struct mapped_file mapped = { .mapping = *mapping };

		note_moved_code(&look->mappings, mapping, &mapped);
		if (mapping->file.inode &&
		    (mapping->executable || mapped.moved_to ||
		     (mapping->is_of_program && has_loaded)))
			mapped.file = file_table_use_mapped(
				entry->table->setup.files, mapping, look->tid,
				target->uid);
		if (mapped.file)
			entry_add_file(entry, &mapped);
	}
	VECTOR_FOREACH(mapped, &old)
		file_end_use(mapped->file);
	VECTOR_FREE(&old);
}

static void look_again_by(struct entry *entry, int64_t when)
{
	entry->next_look = MIN(entry->next_look, when);
	entry->table->next_look = MIN(entry->table->next_look, when);
}

void target_look_again_within(const struct target *target, int64_t ns)
{
	struct entry *entry = entry_of(target);

	look_again_by(entry, entry->looked_at + ns);
}

void look_plan_next(struct entry *entry)
{
	int64_t now = clock_monotonic(), born = entry->target.born;
	int64_t wait = born ? 3 * (now - born) : LATEST_LOOK_AGAIN;
	int64_t when =
		now + MIN(MAX(wait, SOONEST_LOOK_AGAIN), LATEST_LOOK_AGAIN);

	entry->looked_at = now;
	entry->next_look = INT64_MAX;
	/* Round later rechecks down to a whole second. Finding the due ones
	 * walks every process, so one walk serves many. */
	look_again_by(entry, wait > SECOND ? when - when % SECOND : when);
}

static void apply_look(struct entry *entry, const struct look *look)
{
	struct target *target = &entry->target;
	bool passed = target_passes_filters(target), has_cgroups;

	/* An exec has begun, and its record is on the way. */
	if (look->mappings.count &&
	    look->mappings.items[0].process.exec != target->key.exec)
		return;
	string_replace(&target->obstacle, NULL);
	if (look->command) {
		target->tid = look->tid;
		string_replace(&target->command, look->command);
		entry->long_command = look->long_command;
	}
	/* An exiting process shows the root cgroup in place of its own. */
	has_cgroups = look->cgroups && (look->command || look->mappings.count);
	if (has_cgroups)
		string_replace(&target->cgroups, look->cgroups);
	target_take_origin(target, &look->origin, has_cgroups);
	if (target_passes_filters(target)) {
		if (look->mappings.count)
			replace_files(entry, look);
		else if (!passed)
			entry->mappings_stale = true;
	}
	look_plan_next(entry);
	entry_mark_changed(entry);
}

/* It is no news of a process that the filters would leave out anyway. */
static void note_obstacle(struct entry *entry, const char *obstacle)
{
	if (entry_is_ruled_out(entry))
		return;
	string_replace(&entry->target.obstacle, obstacle);
	entry_mark_changed(entry);
}

/* A process that is traced loses nothing if only its title cannot be reread. */
static void look_has_failed(struct entry *entry, const struct look *look)
{
	struct problem problem;

	if (!explain_shortage(look->error, &problem))
		problem_set(&problem,
			    "its mappings cannot be listed (%s); check that no "
			    "policy limits BPF",
			    strerror(look->error));
	if (look->at_mappings)
		note_obstacle(entry, problem.text);
	entry->mappings_stale |= look->at_mappings;
	look_again_by(entry, clock_monotonic() + RETRY_AFTER_FAILURE);
}

static void look_done(struct job *job)
{
	struct look *look = CONTAINER_OF(job, struct look, job);
	struct process_table *table = look->table;
	struct entry *entry;

	process_table_catch_up(table);
	entry = entry_find(table, &look->key);
	if (entry)
		entry->looking = entry->hung = false;
	if (entry && look->error) {
		look_has_failed(entry, look);
	} else if (entry) {
		/* What a process showed before its exit still holds. */
		if (!entry->target.ended ||
		    !entry_with_pid(table, look->key.pid))
			apply_look(entry, look);
		if (entry->mappings_stale)
			look_at(entry, true);
	}
	free(look->command);
	free(look->cgroups);
	origin_free(&look->origin);
	VECTOR_FREE(&look->mappings);
	free(look);
}

static void look_hangs(struct job *job)
{
	const struct look *look = CONTAINER_OF(job, struct look, job);
	struct entry *entry = entry_find(look->table, &look->key);

	if (!entry)
		return;
	entry->hung = true;
	note_obstacle(entry, "reading its memory hangs; it will be traced if "
			     "that changes");
}

void look_at(struct entry *entry, bool at_mappings)
{
	struct look *look;

	entry->mappings_stale |= at_mappings;
	if (entry->looking || entry->target.ended)
		return;
	look = xcalloc(1, sizeof(*look));
	*look = (struct look){
		.job = { .owner = entry->target.uid,
			 .run = run_look,
			 .late = look_hangs,
			 .done = look_done },
		.table = entry->table,
		.key = entry->target.key,
		.at_mappings = entry->mappings_stale,
		.pattern =
			entry->kept ? NULL : entry->table->setup.filter.pattern,
	};
	entry->looking = true;
	entry->mappings_stale = false;
	workers_submit(entry->table->setup.workers, &look->job);
}

void target_look_at_mappings(const struct target *target)
{
	look_at(entry_of(target), true);
}

/* A process without a runtime matters only if a new title may make it match. */
void process_table_tick(struct process_table *table)
{
	int64_t now = clock_monotonic();
	struct entry *entry;

	if (now < table->next_look)
		return;
	table->next_look = INT64_MAX;
	TAILQ_FOREACH(entry, &table->running, link) {
		if (now < entry->next_look) {
			table->next_look =
				MIN(table->next_look, entry->next_look);
			continue;
		}
		entry->next_look = INT64_MAX;
		if (entry->target.files.count || entry->kept ||
		    entry->mappings_stale ||
		    !target_passes_filters(&entry->target))
			look_at(entry, false);
	}
}
