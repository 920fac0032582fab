#include "trace/kernel/mapwatch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "trace/kernel/shortage.h"

#define PAGES_PER_CPU 8
/* A JIT makes a record each time it changes a page's protection. */
#define MAX_WAKEUPS_BETWEEN_POLLS 64

struct mapwatch {
	int map_fd;
	struct perf_buffer *buffers;
	struct event *readable;
	int wakeups;
	mapped_fn *mapped;
	void *context;
};

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t address;
	uint64_t length;
	uint64_t offset;
	char path[];
};

static enum bpf_perf_event_ret on_record(void *context, int cpu,
					 struct perf_event_header *header)
{
	const struct mmap_record *record = (const void *)header;
	const struct mapwatch *watch = context;

	(void)cpu;
	/* Memory that is no file's is called "//anon" or "[vdso]". */
	if (header->type == PERF_RECORD_MMAP && record->pid &&
	    record->path[0] == '/' && record->path[1] != '/')
		watch->mapped(watch->context, record->pid);
	return LIBBPF_PERF_EVENT_CONT;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
	struct mapwatch *watch = argument;

	(void)fd;
	(void)what;
	/* A perf buffer shows as ready only once, and the event loop's poll has
	 * used that up. So all are read, rather than polled again. */
	perf_buffer__consume(watch->buffers);
	if (++watch->wakeups == MAX_WAKEUPS_BETWEEN_POLLS)
		event_del(watch->readable);
}

void mapwatch_poll(struct mapwatch *watch)
{
	if (!watch)
		return;
	if (watch->wakeups >= MAX_WAKEUPS_BETWEEN_POLLS) {
		perf_buffer__consume(watch->buffers);
		event_add(watch->readable, NULL);
	}
	watch->wakeups = 0;
}

static void tell_of_failure(int error)
{
	struct problem remedy = { "CAP_SYS_ADMIN allows it" };

	/* libbpf reports some failures to get a descriptor as ENOMEM. */
	if (!has_descriptors_to_spare())
		error = EMFILE;
	explain_shortage(error, &remedy);
	log_line("cannot watch for libraries being loaded (%s), so a new "
		 "runtime is found up to a second late; %s",
		 strerror(error), remedy.text);
}

struct mapwatch *mapwatch_new(struct event_base *base, mapped_fn *mapped,
			      void *context)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.mmap = true,
		.watermark = true,
		.wakeup_watermark = 1,
	};
	struct mapwatch *watch = xcalloc(1, sizeof(*watch));

	watch->mapped = mapped;
	watch->context = context;
	/* libbpf wants a map to keep the events in, though no program uses
	 * it. */
	watch->map_fd = bpf_map_create(
		BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mapwatch", sizeof(int),
		sizeof(int), (uint32_t)libbpf_num_possible_cpus(), NULL);
	if (watch->map_fd >= 0)
		watch->buffers = perf_buffer__new_raw(
			watch->map_fd, PAGES_PER_CPU, &attributes, on_record,
			watch, NULL);
	if (!watch->buffers) {
		tell_of_failure(errno);
		mapwatch_free(watch);
		return NULL;
	}
	watch->readable = event_new(base, perf_buffer__epoll_fd(watch->buffers),
				    EV_READ | EV_PERSIST, on_readable, watch);
	event_add(watch->readable, NULL);
	return watch;
}

void mapwatch_free(struct mapwatch *watch)
{
	if (!watch)
		return;
	if (watch->readable)
		event_free(watch->readable);
	perf_buffer__free(watch->buffers);
	if (watch->map_fd >= 0)
		close(watch->map_fd);
	free(watch);
}
