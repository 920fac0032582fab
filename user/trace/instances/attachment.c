#include "trace/instances/attachment.h"

#include "base/clock.h"

/* Probes are deferred no longer than this, however many more are on the way. */
#define DEFER_AT_MOST (250 * MILLISECOND)

struct applying {
	struct job job;
	struct instance_table *table;
	VECTOR(struct attachment *) attachments;
	VECTOR(struct probes *) probes;
	bool failed;
	struct problem problem;
};

struct attachment *attachment_new(struct instance_table *table,
				  struct file *file, struct probes *probes,
				  const struct probe_request *request)
{
	struct attachment *attachment = xcalloc(1, sizeof(*attachment));

	*attachment = (struct attachment){ .table = table,
					   .file = file_pin(file),
					   .probes = probes,
					   .owner = request->process,
					   .tid = request->tid,
					   .users = 1 };
	table->attachments++;
	if (!probes_traits(probes)->deferred)
		return attachment;
	if (!table->deferred.count)
		table->deferred_since = clock_monotonic();
	VECTOR_PUSH(&table->deferred, attachment_use(attachment));
	return attachment;
}

const struct probe_traits *attachment_traits(
	const struct attachment *attachment)
{
	return probes_traits(attachment->probes);
}

struct attachment *attachment_use(struct attachment *attachment)
{
	attachment->users++;
	return attachment;
}

static void run_removal(struct job *job)
{
	struct attachment *attachment =
		CONTAINER_OF(job, struct attachment, removal);
	int64_t wait = attachment->keep_until - clock_monotonic();

	if (wait > 0)
		sleep_for(wait);
	probes_remove(attachment->probes);
}

static void removed(struct job *job)
{
	struct attachment *attachment =
		CONTAINER_OF(job, struct attachment, removal);

	attachment->table->attachments--;
	file_unpin(attachment->file);
	free(attachment->failure);
	free(attachment);
}

void attachment_end_use(struct attachment *attachment)
{
	if (--attachment->users)
		return;
	attachment->removal = (struct job){ .owner = OWNER_TRACER,
					    .run = run_removal,
					    .done = removed };
	workers_submit(attachment->table->setup.workers, &attachment->removal);
}

static void run_applying(struct job *job)
{
	struct applying *applying = CONTAINER_OF(job, struct applying, job);

	applying->failed =
		probes_apply(applying->probes.items, applying->probes.count,
			     &applying->problem);
}

static void conclude(const struct applying *applying,
		     struct attachment *attachment)
{
	const struct subject *owner =
		subject_find(applying->table, &attachment->owner);

	if (applying->failed)
		attachment->failure = xstrdup(applying->problem.text);
	else
		attachment->since = clock_monotonic();
	if (owner)
		target_touch(owner->target);
	attachment_end_use(attachment);
}

static void applied(struct job *job)
{
	struct applying *applying = CONTAINER_OF(job, struct applying, job);

	VECTOR_FOREACH(attachment, &applying->attachments)
		conclude(applying, *attachment);
	VECTOR_FREE(&applying->attachments);
	VECTOR_FREE(&applying->probes);
	free(applying);
}

void attachments_apply_if_due(struct instance_table *table)
{
	struct applying *applying;

	if (!table->deferred.count ||
	    (table->placing && !table->stopping &&
	     clock_monotonic() - table->deferred_since < DEFER_AT_MOST))
		return;
	applying = xcalloc(1, sizeof(*applying));
	applying->job = (struct job){ .owner = OWNER_TRACER,
				      .run = run_applying,
				      .done = applied };
	applying->table = table;
	VECTOR_FOREACH(attachment, &table->deferred) {
		VECTOR_PUSH(&applying->attachments, *attachment);
		VECTOR_PUSH(&applying->probes, (*attachment)->probes);
	}
	table->deferred.count = 0;
	workers_submit(table->setup.workers, &applying->job);
}
