#include "output/export/series.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "model/audit.h"
#include "output/export/service.h"
#include "runtimes/runtime.h"

/* At the limit of label sets, a service that has had no process for this long
 * is dropped to make room, since containers come and go. */
#define FORGOTTEN_AFTER HOUR
/* One that ran for less than this, such as a script, makes room at once. */
#define ONE_SHOT_WITHIN MINUTE
/* A short process's audit may differ only as it exits. A scrape must still see
 * that. */
#define DIFFERENCE_SHOWN_FOR (5 * MINUTE)

struct membership {
	const struct process *process;
	struct service *service;
	bool differs;
	struct heap_levels levels;
};

/* 10 us to 50 s, in steps of 1, 2.5 and 5. */
int64_t series_bound_ns(size_t bucket)
{
	static const int64_t steps[] = { 10 * MICROSECOND, 25 * MICROSECOND,
					 50 * MICROSECOND };
	int64_t bound = steps[bucket % ARRAY_SIZE(steps)];

	for (size_t decade = bucket / ARRAY_SIZE(steps); decade; decade--)
		bound *= 10;
	return bound;
}

struct series_table *series_table_new(void)
{
	struct series_table *table = xcalloc(1, sizeof(*table));

	table->memberships.compare = index_compare_addresses;
	return table;
}

static void service_free(struct service *service)
{
	VECTOR_FREE(&service->series);
	free(service->name);
	attributes_free(&service->attributes);
	free(service);
}

void series_table_free(struct series_table *table)
{
	if (!table)
		return;
	VECTOR_FOREACH(service, &table->services)
		service_free(*service);
	VECTOR_FREE(&table->services);
	tdestroy(table->memberships.root, free);
	free(table);
}

static struct series *series_of(struct series_table *table,
				struct service *service, const char *generation)
{
	VECTOR_FOREACH(series, &service->series)
		if (same_string(series->generation, generation))
			return series;
	table->label_sets++;
	VECTOR_PUSH(&service->series,
		    ((struct series){
			    generation,
			    .totals = { [TOTAL_CPU_NS] = UNKNOWN,
					[TOTAL_COLLECTED] = UNKNOWN,
					[TOTAL_SAMPLED_NS] = UNKNOWN } }));
	return &service->series.items[service->series.count - 1];
}

static bool may_be_dropped(const struct service *service, int64_t now)
{
	return !service->processes &&
	       (now - service->vacated >= FORGOTTEN_AFTER ||
		service->vacated - service->added < ONE_SHOT_WITHIN);
}

/* Those that have been empty the longest go first. */
static bool make_room(struct series_table *table, int64_t now)
{
	while (table->label_sets >= MAX_LABEL_SETS) {
		struct service **oldest = NULL;

		VECTOR_FOREACH(service, &table->services)
			if (may_be_dropped(*service, now) &&
			    (!oldest ||
			     (*service)->vacated < (*oldest)->vacated))
				oldest = service;
		if (!oldest)
			return false;
		table->label_sets -= (*oldest)->series.count;
		service_free(*oldest);
		*oldest = table->services.items[--table->services.count];
	}
	return true;
}

static struct service *find_service(const struct series_table *table,
				    const char *runtime, const char *name,
				    const char *workload)
{
	VECTOR_FOREACH(service, &table->services)
		if (same_string((*service)->runtime, runtime) &&
		    same_string((*service)->name, name) &&
		    same_string(
			    (*service)->attributes.values[ATTRIBUTE_WORKLOAD],
			    workload))
			return *service;
	return NULL;
}

/* Prometheus's rate() misses what a series holds when it first appears. So a
 * new service starts with an empty series for each generation. */
static struct service *add_service(struct series_table *table,
				   const struct gc_event *event,
				   const char *name, const char *workload)
{
	const char *runtime = event->process->runtime;
	const struct names *generations = &runtime_named(runtime)->generations;
	struct service *service = xcalloc(1, sizeof(*service));

	*service = (struct service){ .runtime = runtime,
				     .name = xstrdup(name),
				     .added = event->clock };
	attribute_set(&service->attributes, ATTRIBUTE_WORKLOAD, workload);
	service_costs_init(&service->costs);
	VECTOR_PUSH(&table->services, service);
	for (size_t i = 0; i < generations->count; i++)
		series_of(table, service, generations->items[i]);
	return service;
}

static struct service *service_named(struct series_table *table,
				     const char *name,
				     const struct gc_event *event)
{
	const char *runtime = event->process->runtime;
	const char *workload = process_workload(event->process);
	struct service *service = find_service(table, runtime, name, workload);

	if (service)
		return service;
	if (make_room(table, event->clock)) {
		service = add_service(table, event, name, workload);
		attributes_copy(&service->attributes,
				&event->process->attributes);
		attribute_set(&service->attributes, ATTRIBUTE_WORKLOAD,
			      workload);
		return service;
	}
	if (!table->told_of_limit)
		log_line(
			"the metrics have reached their limit of %d sets of "
			"labels, so further services are counted as \"other\"; "
			"narrow the run with -r, --match or --cgroup",
			MAX_LABEL_SETS);
	table->told_of_limit = true;
	service = find_service(table, runtime, "other", "other");
	return service ?: add_service(table, event, "other", "other");
}

static void leave(struct series_table *table, struct membership *membership,
		  int64_t now)
{
	membership->service->processes--;
	membership->service->vacated = now;
	if (membership->differs) {
		membership->service->differing--;
		membership->service->differs_until = now + DIFFERENCE_SHOWN_FOR;
	}
	LIST_REMOVE(&membership->levels, link);
	index_remove(&table->memberships, membership);
	free(membership);
}

static void note_audit(struct membership *membership, int64_t gap)
{
	membership->service->is_audited |= gap >= 0;
	if (gap > 0 && !membership->differs) {
		membership->differs = true;
		membership->service->differing++;
	}
}

bool service_audit_differs(const struct service *service, int64_t now)
{
	return service->differing || now < service->differs_until;
}

static void join(struct series_table *table, const struct gc_event *event)
{
	struct membership *membership = xcalloc(1, sizeof(*membership));
	struct audit_result audit = audit_result_of(event->process);
	struct text name = { 0 };

	text_add_service(&name, event->process);
	membership->process = event->process;
	membership->service = service_named(table, name.data, event);
	membership->service->processes++;
	service_costs_join(&membership->service->costs, &membership->levels,
			   event->process);
	/* A process joins again when its title changes. */
	if (audit.verdict != NOT_AUDITED)
		note_audit(membership, audit.gap);
	index_add(&table->memberships, membership);
	text_free(&name);
}

static void count_pauses(struct series *series, const struct gc_event *event)
{
	size_t bucket = 0;

	add_if_known(&series->totals[TOTAL_COLLECTIONS], event->collections);
	/* The long pauses alone would give the histogram false percentiles. */
	if (process_is_sampled(event->process)) {
		add_if_known(&series->totals[TOTAL_SAMPLED_NS],
			     event->total_ns);
		return;
	}
	if (event->kind != EVENT_PAUSE) {
		add_if_known(&series->totals[TOTAL_LOST_PAUSES], event->pauses);
		add_if_known(&series->totals[TOTAL_LOST_NS], event->total_ns);
		return;
	}
	while (bucket < BUCKET_BOUNDS &&
	       event->total_ns > series_bound_ns(bucket))
		bucket++;
	series->buckets[bucket]++;
	add_if_known(&series->sum_ns, event->total_ns);
	add_if_known(&series->totals[TOTAL_CPU_NS], event->cpu_ns);
	add_if_known(&series->totals[TOTAL_COLLECTED], event->collected);
}

void series_table_add(struct series_table *table, const struct gc_event *event)
{
	struct membership *membership =
		index_find(&table->memberships, &event->process);

	if (membership)
		service_costs_add(&membership->service->costs,
				  &membership->levels, event);
	if (membership && gc_event_is_counted(event))
		count_pauses(series_of(table, membership->service,
				       event->generation),
			     event);
	else if (membership && event->kind == EVENT_SAMPLE)
		note_audit(membership,
			   counter_find(event->counters, event->counter_count,
					&counter_audit_gap));
	else if (membership &&
		 (event->kind == EVENT_ATTACH || event->kind == EVENT_DETACH))
		leave(table, membership, event->clock);
	if (event->kind == EVENT_ATTACH)
		join(table, event);
}

struct series_sink {
	struct sink sink;
	struct series_table *table;
};

static void add_event(struct sink *sink, const struct gc_event *event)
{
	series_table_add(CONTAINER_OF(sink, struct series_sink, sink)->table,
			 event);
}

static void release(struct sink *sink)
{
	series_table_free(CONTAINER_OF(sink, struct series_sink, sink)->table);
}

struct sink *series_sink_new(struct series_table *table)
{
	struct series_sink *new = xcalloc(1, sizeof(*new));

	new->sink = (struct sink){ .event = add_event, .release = release };
	new->table = table;
	return &new->sink;
}
