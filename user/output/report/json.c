/* The report for scripts. Its fields are a promise: only add to them. */
#include "output/rows/json.h"

#include "model/audit.h"
#include "model/cost.h"
#include "output/report/format.h"
#include "output/text/terminal.h"
#include "runtimes/advice/advice.h"

static json_t *object_of_gaps(struct collection_gaps gaps)
{
	if (!gaps.count)
		return json_null();
	return json_pack("{so so so}", "mean_ns",
			 json_count(gaps.total_ns / gaps.count), "min_ns",
			 json_count(gaps.min_ns), "max_ns",
			 json_count(gaps.max_ns));
}

static json_t *object_of_generation(const struct process *process,
				    const struct stats *stats)
{
	const struct {
		const char *name;
		int64_t value;
	} numbers[] = {
		{ "collections", stats_collections(stats) },
		{ "pauses", stats->pauses },
		{ "total_ns", stats->total_ns },
		{ "min_ns", stats_shortest(stats) },
		{ "p50_ns", stats_percentile(stats, 50) },
		{ "p90_ns", stats_percentile(stats, 90) },
		{ "p99_ns", stats_percentile(stats, 99) },
		{ "max_ns", stats->max_ns },
		{ "cpu_ns", stats->cpu_ns },
		{ "cpu_known_ns", stats->cpu_known_ns },
		{ "examined", stats->examined },
		{ "collected", stats->collected },
		{ "uncollectable", stats->uncollectable },
		{ "lost", stats->lost },
		{ "omitted", stats->omitted },
	};
	json_t *object =
		json_pack("{so}", "generation", json_words(stats->generation));

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_object_set_new(object, numbers[i].name,
				    json_count(numbers[i].value));
	json_object_set_new(object, "paused_percent",
			    json_real(percent_of(stats->total_ns,
						 process->run.observed_ns)));
	json_object_set_new(
		object, "between",
		object_of_gaps(process_collection_gaps(process, stats)));
	return object;
}

static json_t *array_of_generations(const struct process *process)
{
	json_t *array = json_array();

	VECTOR_FOREACH(stats, &process->run.generations)
		json_array_append_new(array,
				      object_of_generation(process, stats));
	return array;
}

static json_t *array_of_longest(const struct process *process)
{
	json_t *array = json_array();

	VECTOR_FOREACH(pause, &process->details.longest)
		json_array_append_new(
			array,
			json_pack("{so so sb so so so so so so}", "pause_ns",
				  json_count(pause->ns), "time",
				  json_process_moment(process, pause->time),
				  "time_is_approximate", pause->is_approximate,
				  "generation", json_words(pause->generation),
				  "phase", json_words(pause->phase), "cause",
				  json_words(pause->cause), "where",
				  json_words(pause->where), "origin",
				  json_words(pause->origin ?: pause->where),
				  "pid", json_count(pause->pid)));
	return array;
}

static json_t *array_of_breakdown(const breakdown *rows, const char *key)
{
	breakdown ranked = breakdown_ranked(rows);
	json_t *array = json_array();

	VECTOR_FOREACH(row, &ranked)
		json_array_append_new(
			array,
			json_pack("{so so so so so so sb}", key,
				  json_words(row->name), "generation",
				  json_words(row->generation), "collections",
				  json_count(row->collections), "pauses",
				  json_count(row->pauses), "total_ns",
				  json_count(row->total_ns), "max_ns",
				  json_count(row->max_ns), "is_lower_bound",
				  row->credit_ns > 0));
	VECTOR_FREE(&ranked);
	return array;
}

static json_t *array_of_garbage(const garbage_list *list)
{
	json_t *array = json_array();

	VECTOR_FOREACH(type, list)
		json_array_append_new(
			array,
			json_pack("{so so so}", "type", json_words(type->name),
				  "objects_est", json_count(type->objects_est),
				  "sampled", json_count(type->sampled)));
	return array;
}

/* Frees the list. */
static json_t *array_of_advice(advice_list list)
{
	json_t *array = json_array();

	VECTOR_FOREACH(advice, &list)
		json_array_append_new(
			array,
			json_pack("{ss so so}", "id", advice->id, "evidence",
				  json_words(advice->evidence), "remedy",
				  json_words(advice->remedy)));
	VECTOR_FREE(&list);
	return array;
}

static json_t *value_of_setting(const struct counter *setting)
{
	if (counter_word(setting))
		return json_string(counter_word(setting));
	if (setting->def->unit == UNIT_THOUSANDTHS)
		return json_real((double)setting->value / 1000);
	return json_integer(setting->value);
}

static json_t *object_of_settings(const counter_list *counters)
{
	json_t *object = json_object();

	VECTOR_FOREACH(counter, counters)
		if (counter->def->is_setting)
			json_object_set_new(object, counter->def->label,
					    value_of_setting(counter));
	return object;
}

static json_t *gc_cpu_percent_of(const struct process *process)
{
	struct gc_cost cost = cost_of(&process->run);

	return gc_cpu_percent(&cost) < 0 ? json_null() :
					   json_real(gc_cpu_percent(&cost));
}

struct field {
	const char *key;
	json_t *value;
};

static void set_fields(json_t *object, const struct field *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_object_set_new(object, fields[i].key, fields[i].value);
}

static json_t *object_of_process(const struct process *process,
				 advice_list advice)
{
	const struct pause_details *details = &process->details;
	counter_list counters = period_counters(&process->run);
	struct stats sum = stats_list_sum(&process->run.generations);
	const struct field identity[] = {
		{ "pid", json_count(process->pid) },
		{ "runtime", json_words(process->runtime) },
		{ "command", json_words(process->command) },
		{ "host", json_words(process->host) },
		{ "started", json_moment(process->started) },
		{ "version", json_words(process->version) },
		{ "method", json_words(process->method) },
		{ "parent", json_count(process->parent) },
	};
	const struct field figures[] = {
		{ "observed_ns", json_count(process->run.observed_ns) },
		{ "paused_percent",
		  json_real(percent_of(period_paused_ns(&process->run),
				       process->run.observed_ns)) },
		{ "generations", array_of_generations(process) },
		{ "longest", array_of_longest(process) },
		{ "causes", array_of_breakdown(&details->causes, "cause") },
		{ "phases", array_of_breakdown(&details->phases, "phase") },
		{ "places", array_of_breakdown(&details->places, "where") },
		{ "counters", json_counters(counters.items, counters.count) },
		{ "audit", json_words(audit_verdict_name(process)) },
		{ "advice", array_of_advice(advice) },
		{ "p99_ns", json_count(stats_percentile(&sum, 99)) },
		{ "max_ns", json_count(sum.max_ns) },
		{ "gc_cpu_percent", gc_cpu_percent_of(process) },
		{ "settings", object_of_settings(&counters) },
		{ "origins", array_of_breakdown(&details->origins, "origin") },
		{ "garbage", array_of_garbage(&details->garbage) },
	};
	json_t *object = json_object();

	set_fields(object, identity, ARRAY_SIZE(identity));
	json_set_attributes(object, &process->attributes);
	set_fields(object, figures, ARRAY_SIZE(figures));
	VECTOR_FREE(&counters);
	stats_free(&sum);
	return object;
}

static json_t *array_of_sources(const struct report *report)
{
	static const char *const kinds[] = { [SOURCE_RECORDING] = "recording",
					     [SOURCE_LOG] = "ark-log",
					     [SOURCE_SNAPSHOTS] = "snapshots" };
	json_t *array = json_array();

	VECTOR_FOREACH(source, &report->sources)
		json_array_append_new(
			array, json_pack("{so ss so so}", "file",
					 json_words(source->name), "kind",
					 kinds[source->kind], "rows",
					 json_count(source->rows), "unparsed",
					 json_count(source->unparsed)));
	return array;
}

static void write_after(FILE *out, const char *before, json_t *value)
{
	struct text line = { 0 };

	json_add_line(&line, value);
	fprintf(out, "%s%.*s", before, (int)line.length - 1, line.data);
	text_free(&line);
}

static json_t *object_of_workload(const struct pool *pool)
{
	json_t *object = object_of_process(pool->sum, advice_for_pool(pool));
	json_t *pids = json_array();

	VECTOR_FOREACH(member, &pool->members)
		json_array_append_new(pids, json_count((*member)->pid));
	json_object_set_new(object, "processes",
			    json_count((int64_t)pool->members.count));
	json_object_set_new(object, "pids", pids);
	return object;
}

/* Helpers such as runc, which never paused and were soon gone, are left out. */
static void write_workloads(FILE *out, const struct report *report)
{
	size_t written = 0;

	VECTOR_FOREACH(pool, &report->pools)
		if (!written || !pool_is_idle(*pool) ||
		    pool_span_ns(*pool) >= BRIEF_LIFE)
			write_after(out, written++ ? "," : "",
				    object_of_workload(*pool));
}

/* A process at a time, so that thousands take little memory. */
static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	(void)problem;
	fputs("{\"processes\":[", writer->out);
	VECTOR_FOREACH(process, &report->processes)
		write_after(writer->out,
			    process == report->processes.items ? "" : ",",
			    object_of_process(*process, advice_for(*process)));
	fputs("],\"workloads\":[", writer->out);
	write_workloads(writer->out, report);
	write_after(writer->out, "],\"files\":", array_of_sources(report));
	fputs("}\n", writer->out);
	return 0;
}

struct report_writer *json_report_new(FILE *out)
{
	struct report_writer *writer = xcalloc(1, sizeof(*writer));

	*writer = (struct report_writer){ .out = out, .finish = finish };
	return writer;
}
