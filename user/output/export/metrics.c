#include "output/export/metrics.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/index.h"
#include "output/export/service.h"
#include "runtimes/runtime.h"

#define BOUNDS 21
/* rate() misses what a series holds when it first appears, so a service begins
 * with empty ones for its runtime's first generations. */
#define GENERATIONS_AHEAD 3
/* Containers come and go. At the limit, one that is long gone makes room. */
#define FORGOTTEN_AFTER HOUR

enum total {
	COLLECTIONS,
	CPU_NS,
	COLLECTED,
	LOST_PAUSES,
	LOST_NS,
	TOTALS
};

struct series {
	const char *generation;
	int64_t buckets[BOUNDS + 1];
	int64_t sum_ns;
	int64_t totals[TOTALS]; /* UNKNOWN until the runtime has told one. */
};

struct service {
	const char *runtime;
	char *name;
	VECTOR(struct series) series;
	int processes;
	int64_t vacated; /* On the event clock. */
};

struct membership {
	const struct process *process;
	struct service *service;
};

struct metrics {
	VECTOR(struct service *) services;
	struct index memberships;
	size_t label_sets;
	bool told_of_limit;
};

/* 10 us to 50 s, in steps of 1, 2.5 and 5. */
static int64_t bound_ns(size_t bucket)
{
	static const int64_t steps[] = { 10 * MICROSECOND, 25 * MICROSECOND,
					 50 * MICROSECOND };
	int64_t bound = steps[bucket % ARRAY_SIZE(steps)];

	for (size_t decade = bucket / ARRAY_SIZE(steps); decade; decade--)
		bound *= 10;
	return bound;
}

struct metrics *metrics_new(void)
{
	struct metrics *metrics = xcalloc(1, sizeof(*metrics));

	metrics->memberships.compare = index_compare_addresses;
	return metrics;
}

static void service_free(struct service *service)
{
	VECTOR_FREE(&service->series);
	free(service->name);
	free(service);
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	VECTOR_FOREACH(service, &metrics->services)
		service_free(*service);
	VECTOR_FREE(&metrics->services);
	tdestroy(metrics->memberships.root, free);
	free(metrics);
}

static struct series *series_of(struct metrics *metrics,
				struct service *service, const char *generation)
{
	VECTOR_FOREACH(series, &service->series)
		if (same_string(series->generation, generation))
			return series;
	metrics->label_sets++;
	VECTOR_PUSH(
		&service->series,
		((struct series){
			generation,
			.totals = {
				[CPU_NS] = UNKNOWN, [COLLECTED] = UNKNOWN } }));
	return &service->series.items[service->series.count - 1];
}

static bool make_room(struct metrics *metrics, int64_t now)
{
	for (size_t i = metrics->services.count;
	     i-- > 0 && metrics->label_sets >= MAX_LABEL_SETS;) {
		struct service *service = metrics->services.items[i];

		if (service->processes ||
		    now - service->vacated < FORGOTTEN_AFTER)
			continue;
		metrics->label_sets -= service->series.count;
		metrics->services.items[i] =
			metrics->services.items[--metrics->services.count];
		service_free(service);
	}
	return metrics->label_sets < MAX_LABEL_SETS;
}

static struct service *find_service(const struct metrics *metrics,
				    const char *runtime, const char *name)
{
	VECTOR_FOREACH(service, &metrics->services)
		if (same_string((*service)->runtime, runtime) &&
		    same_string((*service)->name, name))
			return *service;
	return NULL;
}

static struct service *add_service(struct metrics *metrics, const char *runtime,
				   const char *name)
{
	const struct names *generations = &runtime_named(runtime)->generations;
	struct service *service = xcalloc(1, sizeof(*service));

	*service =
		(struct service){ .runtime = runtime, .name = xstrdup(name) };
	VECTOR_PUSH(&metrics->services, service);
	for (size_t i = 0; i < MIN(generations->count, GENERATIONS_AHEAD); i++)
		series_of(metrics, service, generations->items[i]);
	return service;
}

static struct service *service_named(struct metrics *metrics, const char *name,
				     const struct gc_event *event)
{
	const char *runtime = event->process->runtime;
	struct service *service = find_service(metrics, runtime, name);

	if (service)
		return service;
	if (make_room(metrics, event->clock))
		return add_service(metrics, runtime, name);
	if (!metrics->told_of_limit)
		log_line(
			"the metrics have reached their limit of %d sets of "
			"labels, so further services are counted as \"other\"; "
			"narrow the run with -r, --match or --cgroup",
			MAX_LABEL_SETS);
	metrics->told_of_limit = true;
	service = find_service(metrics, runtime, "other");
	return service ? service : add_service(metrics, runtime, "other");
}

static void leave(struct metrics *metrics, struct membership *membership,
		  int64_t now)
{
	membership->service->processes--;
	membership->service->vacated = now;
	index_remove(&metrics->memberships, membership);
	free(membership);
}

static void join(struct metrics *metrics, const struct gc_event *event)
{
	struct membership *membership = xcalloc(1, sizeof(*membership));
	struct text name = { 0 };

	text_add_service(&name, event->process);
	*membership =
		(struct membership){ event->process,
				     service_named(metrics, name.data, event) };
	membership->service->processes++;
	index_add(&metrics->memberships, membership);
	text_free(&name);
}

static void count_pauses(struct series *series, const struct gc_event *event)
{
	size_t bucket = 0;

	add_if_known(&series->totals[COLLECTIONS], event->collections);
	if (event->kind != EVENT_PAUSE) {
		add_if_known(&series->totals[LOST_PAUSES], event->pauses);
		add_if_known(&series->totals[LOST_NS], event->total_ns);
		return;
	}
	while (bucket < BOUNDS && event->total_ns > bound_ns(bucket))
		bucket++;
	series->buckets[bucket]++;
	add_if_known(&series->sum_ns, event->total_ns);
	add_if_known(&series->totals[CPU_NS], event->cpu_ns);
	add_if_known(&series->totals[COLLECTED], event->collected);
}

void metrics_add(struct metrics *metrics, const struct gc_event *event)
{
	struct membership *membership =
		index_find(&metrics->memberships, &event->process);

	if (membership && event->pauses)
		count_pauses(series_of(metrics, membership->service,
				       event->generation),
			     event);
	else if (membership &&
		 (event->kind == EVENT_ATTACH || event->kind == EVENT_DETACH))
		leave(metrics, membership, event->clock);
	if (event->kind == EVENT_ATTACH)
		join(metrics, event);
}

static void add_seconds(struct text *text, int64_t ns)
{
	text_add_integer(text, ns / SECOND);
	if (!(ns %= SECOND))
		return;
	text_add_char(text, '.');
	for (int64_t place = SECOND / 10; ns; ns %= place, place /= 10)
		text_add_char(text, (char)('0' + ns / place));
}

/* Up to the closing brace. */
static void add_labels(struct text *text, const struct service *service,
		       const struct series *series)
{
	text_addf(text, "{runtime=\"%s\",generation=\"%s\",service=\"",
		  service->runtime,
		  series->generation ? series->generation : "");
	for (const char *at = service->name; *at; at++) {
		if (*at == '"' || *at == '\\')
			text_add_char(text, '\\');
		text_add_char(text, *at);
	}
	text_add_char(text, '"');
}

static void add_sample(struct text *text, const char *name,
		       const struct text *labels, int64_t value, bool is_time)
{
	text_add(text, name);
	text_add(text, labels->data);
	text_add(text, "} ");
	(is_time ? add_seconds : text_add_integer)(text, value);
	text_add_char(text, '\n');
}

static void add_histogram(struct text *text, const struct text *labels,
			  const struct series *series)
{
	int64_t count = 0;

	for (size_t bucket = 0; bucket <= BOUNDS; bucket++) {
		count += series->buckets[bucket];
		text_add(text, "gctrace_pause_seconds_bucket");
		text_add(text, labels->data);
		text_add(text, ",le=\"");
		if (bucket < BOUNDS)
			add_seconds(text, bound_ns(bucket));
		text_add(text, bucket < BOUNDS ? "\"} " : "+Inf\"} ");
		text_add_integer(text, count);
		text_add_char(text, '\n');
	}
	add_sample(text, "gctrace_pause_seconds_sum", labels, series->sum_ns,
		   true);
	add_sample(text, "gctrace_pause_seconds_count", labels, count, false);
}

/* These names are a promise. The histogram comes after the totals. */
static const struct {
	const char *name;
	const char *help;
} families[TOTALS + 1] = {
	[COLLECTIONS] = { "gctrace_collections_total",
			  "Collections, as the runtime counts them." },
	[CPU_NS] = { "gctrace_pause_cpu_seconds_total",
		     "The part of the pauses that the collecting thread spent "
		     "on a CPU." },
	[COLLECTED] = { "gctrace_collected_objects_total", "Objects freed." },
	[LOST_PAUSES] = { "gctrace_lost_pauses_total",
			  "Pauses that the histogram missed, because the ring "
			  "buffer was full." },
	[LOST_NS] = { "gctrace_lost_pause_seconds_total",
		      "The time of the pauses that the histogram missed." },
	[TOTALS] = { "gctrace_pause_seconds",
		     "How long the collector held the program up." },
};

static void add_family(struct text *text, const struct metrics *metrics,
		       size_t family)
{
	const char *name = families[family].name;
	struct text labels = { 0 };

	text_addf(text, "# HELP %s %s\n# TYPE %s %s\n", name,
		  families[family].help, name,
		  family == TOTALS ? "histogram" : "counter");
	VECTOR_FOREACH(service, &metrics->services) {
		VECTOR_FOREACH(series, &(*service)->series) {
			text_clear(&labels);
			add_labels(&labels, *service, series);
			if (family == TOTALS)
				add_histogram(text, &labels, series);
			else if (series->totals[family] != UNKNOWN)
				add_sample(text, name, &labels,
					   series->totals[family],
					   family == CPU_NS ||
						   family == LOST_NS);
		}
	}
	text_free(&labels);
}

void metrics_write(const struct metrics *metrics,
		   const struct process_counts *processes, struct text *text)
{
	static const char *const states[STATE_COUNT] = { "traced", "refused",
							 "left_out" };

	for (size_t family = 0; family < ARRAY_SIZE(families); family++)
		add_family(text, metrics, family);
	text_add(text, "# HELP gctrace_processes Processes that have a "
		       "collector.\n# TYPE gctrace_processes gauge\n");
	for (size_t runtime = 0; runtime < runtime_count; runtime++)
		for (size_t state = 0; state < STATE_COUNT; state++)
			text_addf(text,
				  "gctrace_processes{runtime=\"%s\",state=\"%"
				  "s\"} %" PRId64 "\n",
				  runtimes[runtime]->name, states[state],
				  processes[runtime].counts[state]);
}
