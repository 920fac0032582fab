#include "unit.h"

#include <arpa/inet.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "events.h"
#include "model/workload.h"
#include "output/export/prometheus.h"
#include "output/export/server.h"
#include "output/export/service.h"

static void deliver(struct series_table *table, struct process *process,
		    enum event_kind kind, int64_t clock)
{
	struct gc_event event = gc_event_new(kind, process, clock, clock);

	series_table_add(table, &event);
}

/* A process of that script comes, pauses once, and goes. */
static void run_script(struct series_table *table, int script, int64_t ns,
		       int64_t clock)
{
	struct process *process = example_process(1);
	struct gc_event pause = example_pause(process, "2", ns);
	char command[32];

	snprintf(command, sizeof(command), "python3 job%d.py", script);
	string_replace(&process->command, command);
	workload_set(&process->attributes, command);
	deliver(table, process, EVENT_ATTACH, clock);
	series_table_add(table, &pause);
	deliver(table, process, EVENT_DETACH, clock + MINUTE);
	process_free(process);
}

static const char *page_of(const struct series_table *table, struct text *page)
{
	static const struct process_counts processes[32];

	text_clear(page);
	prometheus_write(table, processes, page);
	return page->data;
}

#define OF(service)                                               \
	"{runtime=\"python\",generation=\"2\",service=\"" service \
	"\",workload=\"" service "\""

TEST(a_bucket_holds_its_bound)
{
	struct series_table *table = series_table_new();
	struct text page = { 0 };

	run_script(table, 1, 25 * MICROSECOND, 0);
	run_script(table, 1, 25 * MICROSECOND + 1, 0);
	run_script(table, 1, 51 * SECOND, 0);
	page_of(table, &page);
	assert_contains(page.data, OF("job1.py") ",le=\"0.00001\"} 0\n");
	assert_contains(page.data, OF("job1.py") ",le=\"0.000025\"} 1\n");
	assert_contains(page.data, OF("job1.py") ",le=\"50\"} 2\n");
	assert_contains(page.data, "sum" OF("job1.py") "} 51.000050001\n");
	assert_null(strstr(page.data, "gctrace_collected_objects_total{"));
	text_free(&page);
	series_table_free(table);
}

TEST(services_beyond_the_limit_are_other_until_old_ones_are_long_gone)
{
	struct series_table *table = series_table_new();
	struct text page = { 0 };

	for (int script = 0; script < MAX_LABEL_SETS / 3 + 7; script++)
		run_script(table, script, 1, 0);
	run_script(table, 0, 1, HOUR - 1);
	assert_contains(page_of(table, &page),
			"collections_total" OF("other") "} 6\n");
	run_script(table, 9999, 1, HOUR + MINUTE);
	assert_contains(page_of(table, &page),
			"collections_total" OF("job9999.py") "} 1\n");
	assert_contains(page.data, "collections_total" OF("job0.py") "} 2\n");
	text_free(&page);
	series_table_free(table);
}

TEST(a_service_is_named_without_arguments)
{
	static const char *const cases[][2] = {
		{ "/usr/bin/python3 /usr/bin/gunicorn app:app", "gunicorn" },
		{ "python3 -u -X dev=1 /srv/a.py", "python3" },
		{ "python3 -u /srv/a.py --token secret", "a.py" },
		{ "python3 -m celery worker", "celery" },
		{ "python3 -c secret.key", "python3" },
		{ "python3 -W secret", "python3" },
		{ "gunicorn: worker [app]", "gunicorn" },
		{ "/opt/uwsgi secret", "uwsgi" },
		{ "python3", "python3" },
		{ NULL, "unknown" },
	};
	struct process *process = example_process(1);
	struct text name = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		string_replace(&process->command, cases[i][0]);
		text_clear(&name);
		text_add_service(&name, process);
		assert_string_equal(name.data, cases[i][1]);
	}
	process->runtime = "go";
	string_replace(&process->command, "gotrue --secret abc.def");
	text_clear(&name);
	text_add_service(&name, process);
	assert_string_equal(name.data, "gotrue");
	text_free(&name);
	process_free(process);
}

TEST(endpoints)
{
	static const char *const good[][2] = { { "9464", "127.0.0.1" },
					       { ":9464", "" },
					       { "[::1]:9464", "::1" },
					       { "web1:9464", "web1" } };
	static const char *const bad[] = { "",	 "web1",       "::1:9464",
					   "a:", "1.2.3.4:-1", "[]:1" };
	struct endpoint endpoint;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_true(endpoint_parse(good[i][0], &endpoint));
		assert_string_equal(endpoint.host, good[i][1]);
		assert_string_equal(endpoint.port, "9464");
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(endpoint_parse(bad[i], &endpoint));
}

/* Larger than what the kernel buffers for a socket, so that a reply waits. */
#define LARGE_PAGE_BYTES ((size_t)8 * MIB)
#define CLIENTS 64

static void write_large_page(void *context, struct text *page)
{
	static const char block[64 * KIB];

	(void)context;
	while (page->length < LARGE_PAGE_BYTES)
		text_add_bytes(page, block, sizeof(block));
}

static int ask_for_page(const struct server *server)
{
	const char request[] = "GET /metrics HTTP/1.1\r\n\r\n";
	const char *port = strrchr(server_url(server), ':') + 1;
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)strtol(port, NULL, 10)),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(
		connect(fd, (const struct sockaddr *)&address, sizeof(address)),
		0);
	assert_int_equal(write(fd, request, strlen(request)), strlen(request));
	return fd;
}

static size_t bytes_allocated(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* Runs the loop until the client's socket shows that event. */
static void serve_until(struct event_base *base, int client, short event)
{
	int64_t hung_at = clock_monotonic() + 60 * SECOND;

	do {
		assert_true(clock_monotonic() < hung_at);
		event_base_loop(base, EVLOOP_NONBLOCK);
	} while (poll(&(struct pollfd){ client, event, 0 }, 1, 1) < 1);
}

TEST(clients_that_never_read_are_closed_and_freed_at_the_timeout)
{
	struct event_base *base = event_base_new();
	size_t before = bytes_allocated();
	struct problem problem;
	struct server *server =
		server_new(base, &(struct endpoint){ "127.0.0.1", "0" },
			   SECOND / 2, write_large_page, NULL, &problem);
	int clients[CLIENTS];

	assert_non_null(server);
	for (int i = 0; i < CLIENTS; i++) {
		clients[i] = ask_for_page(server);
		serve_until(base, clients[i], POLLIN);
	}
	for (int i = 0; i < CLIENTS; i++) {
		serve_until(base, clients[i], POLLHUP);
		close(clients[i]);
	}
	/* The server keeps its latest page, rounded up to a power of two. */
	assert_true(bytes_allocated() < before + 2 * LARGE_PAGE_BYTES + MIB);
	server_free(server);
	event_base_free(base);
}

RUN_TESTS(
	cmocka_unit_test(
		clients_that_never_read_are_closed_and_freed_at_the_timeout),
	cmocka_unit_test(a_bucket_holds_its_bound),
	cmocka_unit_test(
		services_beyond_the_limit_are_other_until_old_ones_are_long_gone),
	cmocka_unit_test(a_service_is_named_without_arguments),
	cmocka_unit_test(endpoints))
