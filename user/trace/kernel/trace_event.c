#include "trace/kernel/trace_event.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "trace/kernel/objects.h"
#include "trace/kernel/tracefs.h"

/* A handler tells an event's sites apart by their offsets within a page. The
 * rare site that shares its offset with another goes into a further part, which
 * is a trace event of its own to the kernel. */
struct part {
	uint32_t number;
	int id;
	int link; /* Holds the handler, and gctrace's own perf event. */
	VECTOR(uint64_t) keys; /* In the map of sites. */
};

struct trace_event {
	int tracefs;
	const struct kernel *kernel;
	uint64_t run_id;
	VECTOR(struct part) parts;
};

static int open_perf_event(struct perf_event_attr attributes, uint32_t tid)
{
	int fd;

	/* The handler runs whether or not the perf event is enabled. */
	attributes.disabled = true;
	attributes.size = sizeof(attributes);
	fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1,
			  PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static struct perf_event_attr attributes_of(const struct part *part)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					 .config = (uint64_t)part->id };
}

/* The scheduler may swap the perf events of a parent and its fork, to save
 * work. The fork's exec would then remove the parent's. It never swaps events
 * that are inherited and sample their own count. */
static void make_inherited(struct perf_event_attr *attributes)
{
	attributes->inherit = true;
	attributes->sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
}

/* Before Linux 6.12 the kernel refuses that combination. */
bool trace_events_can_be_inherited(void)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY };
	int fd;

	make_inherited(&attributes);
	fd = open_perf_event(attributes, 0);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static struct event_name name_of(const struct trace_event *event,
				 const struct part *part)
{
	return tracefs_event_name(event->run_id, part->number);
}

static bool has_room_for(const struct part *part, const struct site *site)
{
	VECTOR_FOREACH(key, &part->keys)
		if (*key == SITE_KEY(part->number, site->offset))
			return false;
	return true;
}

static struct part *part_for(struct trace_event *event, const struct site *site)
{
	static atomic_uint last_number;
	struct part fresh = { .link = -1 };

	VECTOR_FOREACH(part, &event->parts)
		if (has_room_for(part, site))
			return part;
	fresh.number = ++last_number;
	VECTOR_PUSH(&event->parts, fresh);
	return &event->parts.items[event->parts.count - 1];
}

static int add_site(struct trace_event *event, int definitions,
		    const struct trace_event_setup *setup,
		    const struct site *site)
{
	struct part *part = part_for(event, site);
	struct event_name name = name_of(event, part);
	uint64_t key = SITE_KEY(part->number, site->offset);
	union cookie cookie = site->cookie;
	int error;

	cookie.plan = setup->slot % MAX_PLANS;
	cookie.exec_tag = 0;
	VECTOR_PUSH(&part->keys, key);
	error = bpf_map_update_elem(event->kernel->sites_fd, &key, &cookie,
				    BPF_ANY);
	return error ? error :
		       tracefs_add_site(definitions, &name, setup->file_fd,
					site->offset, site->semaphore);
}

static int set_handler(const struct trace_event *event, struct part *part,
		       const struct bpf_program *handler)
{
	union cookie cookie = { .role = ROLE_OF_TRACE_EVENT,
				.offset = (int32_t)part->number };
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = cookie.bits);
	struct event_name name = name_of(event, part);
	int own;

	part->id = tracefs_event_id(event->tracefs, &name);
	if (part->id < 0)
		return part->id;
	own = open_perf_event(attributes_of(part), (uint32_t)getpid());
	if (own < 0)
		return own;
	part->link = bpf_link_create(bpf_program__fd(handler), own,
				     BPF_PERF_EVENT, &options);
	close(own);
	return part->link < 0 ? part->link : 0;
}

int trace_event_define(const struct trace_event_setup *setup,
		       struct trace_event **defined)
{
	int definitions = tracefs_begin_defining(setup->tracefs), error = 0;
	struct trace_event *event;

	if (definitions < 0)
		return definitions;
	event = xcalloc(1, sizeof(*event));
	*event = (struct trace_event){ .tracefs = setup->tracefs,
				       .kernel = setup->kernel,
				       .run_id = setup->run_id };
	for (uint32_t i = 0; i < setup->plan->site_count && !error; i++)
		error = add_site(event, definitions, setup,
				 &setup->plan->sites[i]);
	for (size_t i = 0; i < event->parts.count && !error; i++)
		error = set_handler(event, &event->parts.items[i],
				    setup->handler);
	close(definitions);
	if (error)
		trace_event_remove(event);
	else
		*defined = event;
	return error;
}

void trace_event_remove(struct trace_event *event)
{
	VECTOR_FOREACH(part, &event->parts) {
		struct event_name name = name_of(event, part);

		if (part->link >= 0)
			close(part->link);
		tracefs_remove(event->tracefs, &name);
		VECTOR_FOREACH(key, &part->keys)
			bpf_map_delete_elem(event->kernel->sites_fd, key);
		VECTOR_FREE(&part->keys);
	}
	VECTOR_FREE(&event->parts);
	free(event);
}

/* An inherited perf event must go at a fork's exec, so it has remove_on_exec.
 * A kernel without a fix of October 2026 can oops if the very thread that such
 * an event is being opened on calls exec and overtakes the opener: see
 * "perf/core: Close owner-list publication race with remove-on-exec". An exec
 * takes longer to get there than the opening does. So this checks that none has
 * begun, and keeps its CPU from that check to the end if it may. */
static int open_inherited(const struct trace_event *event,
			  const struct part *part, uint32_t tid)
{
	struct perf_event_attr attributes = attributes_of(part);
	struct sched_param usual, urgent = { .sched_priority = 1 };
	int policy = sched_getscheduler(0), fd = -EAGAIN;
	bool hurried = !sched_getparam(0, &usual) &&
		       !sched_setscheduler(0, SCHED_FIFO, &urgent);

	make_inherited(&attributes);
	attributes.remove_on_exec = true;
	if (!kernel_may_be_in_exec(event->kernel, tid))
		fd = open_perf_event(attributes, tid);
	if (hurried) {
		sched_setscheduler(0, policy, &usual);
		thread_prefer_short_slices();
	}
	return fd;
}

/* At a process's first perf event the kernel visits every process that maps the
 * file, and holds up all forks meanwhile. It skips the visit for any second
 * event, so a stand-in takes that work out of open_inherited(). It also skips
 * it for an event that waits for an exec, which is how a join is deferred: with
 * thousands of processes, the visits would add up to minutes. */
static int join_part(const struct trace_event *event, const struct part *part,
		     uint32_t tid, unsigned flags)
{
	struct perf_event_attr attributes = attributes_of(part);
	int stand_in, fd;

	attributes.enable_on_exec = (flags & JOIN_DEFERRED) != 0;
	stand_in = open_perf_event(attributes, tid);
	if (stand_in < 0 || !flags)
		return stand_in;
	fd = flags & JOIN_INHERITED ? open_inherited(event, part, tid) :
				      open_perf_event(attributes_of(part), tid);
	close(stand_in);
	return fd;
}

int trace_event_join(const struct trace_event *event, uint32_t tid,
		     unsigned flags, fd_list *fds)
{
	VECTOR_FOREACH(part, &event->parts) {
		int fd = join_part(event, part, tid, flags);

		if (fd < 0)
			return fd;
		VECTOR_PUSH(fds, fd);
	}
	return 0;
}

int trace_event_apply(const struct trace_event *event, uint32_t idle_pid)
{
	fd_list fds = { 0 };
	int error = trace_event_join(event, idle_pid, 0, &fds);

	VECTOR_FOREACH(fd, &fds)
		close(*fd);
	VECTOR_FREE(&fds);
	return error;
}
