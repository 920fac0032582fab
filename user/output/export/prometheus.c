#include "output/export/prometheus.h"

#include <inttypes.h>

#include "base/clock.h"
#include "runtimes/runtime.h"

static void add_seconds(struct text *text, int64_t ns)
{
	text_add_integer(text, ns / SECOND);
	if (!(ns %= SECOND))
		return;
	text_add_char(text, '.');
	for (int64_t place = SECOND / 10; ns; ns %= place, place /= 10)
		text_add_char(text, (char)('0' + ns / place));
}

/* The value has been through text_add_escaped(). */
static void add_label(struct text *text, const char *name, const char *value)
{
	text_addf(text, "%s=\"", name);
	for (const char *at = value; *at; at++) {
		if (*at == '"' || *at == '\\')
			text_add_char(text, '\\');
		text_add_char(text, *at);
	}
	text_add_char(text, '"');
}

static void add_attribute(struct text *text, const struct service *service,
			  enum attribute attribute)
{
	struct text escaped = { 0 };

	text_add_escaped(&escaped, service->attributes.values[attribute] ?: "");
	text_add_char(text, ',');
	add_label(text, attribute_defs[attribute].name, text_string(&escaped));
	text_free(&escaped);
}

static void add_service_label(struct text *text, const struct service *service)
{
	add_label(text, "service", service->name);
	add_attribute(text, service, ATTRIBUTE_WORKLOAD);
}

/* Leaves out the closing brace, so that more labels can follow. */
static void add_labels(struct text *text, const struct service *service,
		       const struct series *series)
{
	text_addf(text, "{runtime=\"%s\",generation=\"%s\",", service->runtime,
		  series->generation ? series->generation : "");
	add_service_label(text, service);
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

	for (size_t bucket = 0; bucket <= BUCKET_BOUNDS; bucket++) {
		count += series->buckets[bucket];
		text_add(text, "gctrace_pause_seconds_bucket");
		text_add(text, labels->data);
		text_add(text, ",le=\"");
		if (bucket < BUCKET_BOUNDS)
			add_seconds(text, series_bound_ns(bucket));
		text_add(text, bucket < BUCKET_BOUNDS ? "\"} " : "+Inf\"} ");
		text_add_integer(text, count);
		text_add_char(text, '\n');
	}
	add_sample(text, "gctrace_pause_seconds_sum", labels, series->sum_ns,
		   true);
	add_sample(text, "gctrace_pause_seconds_count", labels, count, false);
}

/* Released names must not change. The last family is the histogram. */
static const struct {
	const char *name;
	const char *help;
	bool is_time;
} families[TOTAL_COUNT + 1] = {
	[TOTAL_COLLECTIONS] = { "gctrace_collections_total",
				"Collections, as the runtime counts them.",
				false },
	[TOTAL_CPU_NS] = { "gctrace_pause_cpu_seconds_total",
			   "The part of the pauses that the collecting thread "
			   "spent on a CPU.",
			   true },
	[TOTAL_COLLECTED] = { "gctrace_collected_objects_total",
			      "Objects freed.", false },
	[TOTAL_LOST_PAUSES] = { "gctrace_lost_pauses_total",
				"Pauses that the histogram missed, because the "
				"ring buffer was full.",
				false },
	[TOTAL_LOST_NS] = { "gctrace_lost_pause_seconds_total",
			    "The time of the pauses that the histogram missed.",
			    true },
	[TOTAL_SAMPLED_NS] = { "gctrace_sampled_pause_seconds_total",
			       "An estimate of the time paused, for processes "
			       "that are sampled. The histogram leaves them "
			       "out.",
			       true },
	[TOTAL_COUNT] = { "gctrace_pause_seconds",
			  "How long the collector held the program up.", true },
};

static void add_family(struct text *text, const struct series_table *table,
		       size_t family)
{
	const char *name = families[family].name;
	struct text labels = { 0 };

	text_addf(text, "# HELP %s %s\n# TYPE %s %s\n", name,
		  families[family].help, name,
		  family == TOTAL_COUNT ? "histogram" : "counter");
	VECTOR_FOREACH(service, &table->services) {
		VECTOR_FOREACH(series, &(*service)->series) {
			text_clear(&labels);
			add_labels(&labels, *service, series);
			if (family == TOTAL_COUNT)
				add_histogram(text, &labels, series);
			else if (series->totals[family] != UNKNOWN)
				add_sample(text, name, &labels,
					   series->totals[family],
					   families[family].is_time);
		}
	}
	text_free(&labels);
}

/* These have a series for each service. The last is the audit's. */
static const struct {
	const char *name;
	const char *help;
	bool is_time;
} service_families[COST_FIGURES + 1] = {
	[FIGURE_GC_CPU] = { "gctrace_gc_cpu_seconds_total",
			    "CPU time that went to GC, on all threads.", true },
	[FIGURE_PROCESS_CPU] = { "gctrace_process_cpu_seconds_total",
				 "All the CPU time that the processes used.",
				 true },
	[FIGURE_STALLS] = { "gctrace_stall_seconds_total",
			    "Time for which GC held up single threads, outside "
			    "any pause.",
			    true },
	[FIGURE_ALLOCATED] = { "gctrace_allocated_bytes_total",
			       "Bytes allocated.", false },
	[FIGURE_HEAP] = { "gctrace_heap_bytes",
			  "The largest process's heap after GC, or else its "
			  "resident anonymous memory.",
			  false },
	[FIGURE_HEAP_LIMIT] = { "gctrace_heap_limit_bytes",
				"That process's limit: the runtime's, or else "
				"the cgroup's.",
				false },
	[FIGURE_LONGEST_PAUSE] = { "gctrace_longest_pause_seconds",
				   "The longest pause of the last minute.",
				   true },
	[COST_FIGURES] = { "gctrace_audit_differs",
			   "1 if the probes' count of collections is not the "
			   "runtime's own.",
			   false },
};

static int64_t figure_of(const struct service *service, size_t family,
			 int64_t now)
{
	if (family < COST_FIGURES)
		return service_costs_figure(&service->costs, family, now);
	return service->is_audited ? service_audit_differs(service, now) :
				     UNKNOWN;
}

static void add_service_family(struct text *text,
			       const struct series_table *table, size_t family)
{
	const char *name = service_families[family].name;
	int64_t now = clock_monotonic();
	struct text labels = { 0 };

	text_addf(text, "# HELP %s %s\n# TYPE %s %s\n", name,
		  service_families[family].help, name,
		  family < COST_TOTALS ? "counter" : "gauge");
	VECTOR_FOREACH(service, &table->services) {
		int64_t value = figure_of(*service, family, now);

		if (value == UNKNOWN)
			continue;
		text_clear(&labels);
		text_addf(&labels, "{runtime=\"%s\",", (*service)->runtime);
		add_service_label(&labels, *service);
		add_sample(text, name, &labels, value,
			   service_families[family].is_time);
	}
	text_free(&labels);
}

static void add_workload_info(struct text *text,
			      const struct series_table *table)
{
	text_add(text, "# HELP gctrace_workload_info Where a workload runs "
		       "now.\n# TYPE gctrace_workload_info gauge\n");
	VECTOR_FOREACH(service, &table->services) {
		if (!(*service)->processes)
			continue;
		text_addf(text, "gctrace_workload_info{runtime=\"%s\",",
			  (*service)->runtime);
		add_service_label(text, *service);
		for (int i = 0; i < ATTRIBUTE_COUNT; i++)
			if (attribute_defs[i].is_saved &&
			    i != ATTRIBUTE_WORKLOAD)
				add_attribute(text, *service, i);
		text_add(text, "} 1\n");
	}
}

void prometheus_write(const struct series_table *table,
		      const struct process_counts *processes, struct text *text)
{
	static const char *const states[STATE_COUNT] = { "traced", "refused",
							 "left_out" };

	for (size_t family = 0; family < ARRAY_SIZE(families); family++)
		add_family(text, table, family);
	for (size_t family = 0; family < ARRAY_SIZE(service_families); family++)
		add_service_family(text, table, family);
	add_workload_info(text, table);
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
