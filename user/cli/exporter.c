#include "cli/exporter.h"

#define CLIENT_TIMEOUT (10 * SECOND)

static void count_process(void *context, const struct process_status *status)
{
	struct process_counts *processes = context;
	enum process_state state =
		status->reason ? STATE_REFUSED : STATE_TRACED;

	if (status->plan && !status->is_repeat && !status->is_waiting)
		processes[status->plan->runtime]
			.counts[status->left_out ? STATE_LEFT_OUT : state]++;
}

static void write_page(void *context, struct text *page)
{
	struct process_counts *processes =
		xcalloc(runtime_count, sizeof(*processes));
	const struct exporter *exporter = context;

	tracer_visit_statuses(exporter->tracer, count_process, processes);
	prometheus_write(exporter->series, processes, page);
	free(processes);
}

int exporter_open(struct exporter *exporter, struct event_base *base,
		  const struct endpoint *endpoint, const struct tracer *tracer,
		  struct problem *problem)
{
	exporter->server = server_new(base, endpoint, CLIENT_TIMEOUT,
				      write_page, exporter, problem);
	if (!exporter->server)
		return -1;
	exporter->tracer = tracer;
	log_line("serving metrics at %s", server_url(exporter->server));
	return 0;
}

struct sink *exporter_sink_new(struct exporter *exporter)
{
	struct series_table *series = series_table_new();

	exporter->series = series;
	return series_sink_new(series);
}

void exporter_close(struct exporter *exporter)
{
	server_free(exporter->server);
	*exporter = (struct exporter){ 0 };
}
