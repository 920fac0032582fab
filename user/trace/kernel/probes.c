#include "trace/kernel/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "runtimes/runtime.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/inheritance.h"
#include "trace/kernel/links.h"
#include "trace/kernel/multi_link.h"
#include "trace/kernel/objects.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/shortage.h"
#include "trace/kernel/trace_event.h"
#include "trace/kernel/tracefs.h"

/* A fork inherits from the thread that made it, and each thread takes a
 * descriptor. A fork by a later thread gets probes of its own. */
#define MAX_THREADS_JOINED 128

/* A trace event holds the mount that it was defined through, so only processes
 * that map the file through that mount share it. */
struct shared_event {
	LIST_ENTRY(shared_event) link;
	uint32_t slot;
	uint64_t mount;
	int users;
	pthread_mutex_t defining;
	pthread_mutex_t applying;
	_Atomic(struct trace_event *) event; /* NULL until it is defined. */
};

struct prober {
	const struct kernel *kernel;
	struct handlers *handlers;
	enum multi_link_support multi_links;
	int tracefs; /* Negative if there are no trace events. */
	struct inheritance_test *inheritance; /* NULL without trace events. */
	uint64_t run_id;
	_Atomic uint32_t idle_pid;
	pthread_mutex_t lock; /* For the list, and its entries' users. */
	LIST_HEAD(, shared_event) events;
};

struct probes {
	struct prober *prober;
	struct probe_traits traits;
	struct instance_key key;
	bool hits_ignored;
	struct links links;
	struct shared_event *shared;
	fd_list perf_events;
	int event_error; /* The errno of a trace event that failed, or 0. */
};

struct prober *prober_new(const struct kernel *kernel, uint64_t run_id,
			  uint32_t idle_pid)
{
	struct prober *prober = xcalloc(1, sizeof(*prober));

	*prober = (struct prober){ .kernel = kernel,
				   .handlers = handlers_new(kernel),
				   .multi_links = multi_link_support(),
				   .tracefs = tracefs_open(),
				   .run_id = run_id,
				   .idle_pid = idle_pid };
	if (prober->tracefs >= 0)
		prober->inheritance = inheritance_test_start();
	pthread_mutex_init(&prober->lock, NULL);
	log_verbose("placing probes with %s%s",
		    prober->multi_links ? "uprobe_multi links" : "perf events",
		    prober->tracefs >= 0 ? " and trace events" : "");
	return prober;
}

void prober_set_idle_pid(struct prober *prober, uint32_t idle_pid)
{
	prober->idle_pid = idle_pid;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	inheritance_test_free(prober->inheritance);
	handlers_free(prober->handlers);
	if (prober->tracefs >= 0)
		close(prober->tracefs);
	free(prober);
}

void prober_preload(struct prober *prober, uint32_t runtime)
{
	bool by_link = prober->multi_links >= MULTI_LINKS_PER_PROCESS &&
		       (prober->tracefs < 0 || !runtimes[runtime]->forks);
	struct problem told_later;

	handlers_get(prober->handlers, runtime,
		     by_link ? FOR_MULTI_LINKS : FOR_PERF_EVENTS, &told_later);
}

static struct shared_event *share_event(struct prober *prober,
					const struct probe_request *request)
{
	struct shared_event *shared;

	pthread_mutex_lock(&prober->lock);
	LIST_FOREACH(shared, &prober->events, link)
		if (shared->slot == request->slot &&
		    shared->mount == request->mount)
			break;
	if (!shared) {
		shared = xcalloc(1, sizeof(*shared));
		shared->slot = request->slot;
		shared->mount = request->mount;
		pthread_mutex_init(&shared->defining, NULL);
		pthread_mutex_init(&shared->applying, NULL);
		LIST_INSERT_HEAD(&prober->events, shared, link);
	}
	shared->users++;
	pthread_mutex_unlock(&prober->lock);
	return shared;
}

static void leave_event(struct probes *probes)
{
	struct shared_event *shared = probes->shared;
	bool last;

	VECTOR_FOREACH(fd, &probes->perf_events)
		close(*fd);
	VECTOR_FREE(&probes->perf_events);
	probes->shared = NULL;
	pthread_mutex_lock(&probes->prober->lock);
	last = !--shared->users;
	if (last)
		LIST_REMOVE(shared, link);
	pthread_mutex_unlock(&probes->prober->lock);
	if (!last)
		return;
	if (shared->event)
		trace_event_remove(shared->event);
	free(shared);
}

/* Returns 0 or a negative errno, like the next two. */
static int define_once(const struct prober *prober, struct shared_event *shared,
		       const struct probe_request *request)
{
	struct problem refusal;
	struct trace_event_setup setup = {
		prober->kernel,
		prober->tracefs,
		prober->run_id,
		handlers_get(prober->handlers, request->plan->runtime,
			     FOR_PERF_EVENTS, &refusal),
		request->file_fd,
		request->plan,
		request->slot
	};
	struct trace_event *event;
	int error = setup.handler ? 0 : -errno;

	pthread_mutex_lock(&shared->defining);
	if (!error && !shared->event &&
	    !(error = trace_event_define(&setup, &event)))
		shared->event = event;
	pthread_mutex_unlock(&shared->defining);
	return error;
}

/* Any one thread brings the breakpoints to its whole process. */
static int join_threads(struct probes *probes,
			const struct probe_request *request, unsigned flags)
{
	const struct trace_event *event = probes->shared->event;
	int error = trace_event_join(event, request->tid, flags,
				     &probes->perf_events);
	pid_list threads = { 0 };

	if (!error && flags & JOIN_INHERITED)
		procfs_list_threads(request->process.pid, MAX_THREADS_JOINED,
				    &threads);
	VECTOR_FOREACH(tid, &threads)
		if (*tid != request->tid && has_descriptors_to_spare())
			trace_event_join(event, *tid, JOIN_INHERITED,
					 &probes->perf_events);
	VECTOR_FREE(&threads);
	return error;
}

static int join_event(struct probes *probes,
		      const struct probe_request *request)
{
	const struct prober *prober = probes->prober;
	struct probe_traits traits = {
		.by_trace_event = true,
		.inherited = !inheritance_test_obstacle(prober->inheritance) &&
			     runtimes[request->plan->runtime]->forks,
		.deferred = request->crowded && !request->replaces &&
			    !request->has_breakpoints,
	};
	int error = define_once(prober, probes->shared, request);

	if (!error)
		error = join_threads(
			probes, request,
			(traits.inherited ? JOIN_INHERITED : 0) |
				(traits.deferred ? JOIN_DEFERRED : 0));
	if (!error)
		probes->traits = traits;
	return error;
}

/* A multi link is tied to the first thread of its process. */
static bool has_multi_link_for(const struct prober *prober,
			       const struct probe_request *request)
{
	if (!request->tid)
		return prober->multi_links >= MULTI_LINKS_PER_FILE;
	return prober->multi_links >= MULTI_LINKS_PER_PROCESS &&
	       request->tid == request->process.pid;
}

static int attach_links(struct probes *probes,
			const struct probe_request *request,
			struct problem *problem)
{
	const struct prober *prober = probes->prober;
	enum handler_use use = has_multi_link_for(prober, request) ?
				       FOR_MULTI_LINKS :
				       FOR_PERF_EVENTS;
	struct link_request link = { handlers_get(prober->handlers,
						  request->plan->runtime, use,
						  problem),
				     use,
				     request->file_fd,
				     request->plan,
				     request->slot,
				     request->tid,
				     request->process.exec };
	int error;

	if (!link.handler)
		return -1;
	error = links_attach(&link, &probes->links);
	if (error)
		explain_attach_failure(-error, use == FOR_PERF_EVENTS, problem);
	return error;
}

/* Without multi links, each site in each process would take a tenth of a second
 * to remove. */
static bool prefers_trace_event(const struct prober *prober,
				const struct probe_request *request)
{
	return request->tid && prober->tracefs >= 0 &&
	       (runtimes[request->plan->runtime]->forks ||
		!has_multi_link_for(prober, request));
}

/* Defining a trace event takes 10 ms, and a new Python collects within 4. A new
 * fork may be about to exec, which is no time to open an inherited event. */
static bool link_must_stand_in(const struct probes *probes,
			       const struct probe_request *request)
{
	const struct prober *prober = probes->prober;

	return request->urgent && has_multi_link_for(prober, request) &&
	       (!probes->shared->event ||
		(request->has_breakpoints &&
		 !inheritance_test_obstacle(prober->inheritance)));
}

static int try_event(struct probes *probes, const struct probe_request *request)
{
	int error = -EAGAIN;

	probes->shared = share_event(probes->prober, request);
	if (link_must_stand_in(probes, request))
		probes->traits.provisional = true;
	else
		error = join_event(probes, request);
	if (error)
		leave_event(probes);
	probes->event_error = -error;
	return error;
}

static bool may_not_use_events(const struct probes *probes)
{
	return probes->prober->tracefs < 0 || probes->event_error == EPERM ||
	       probes->event_error == EACCES;
}

static int fail_to_renew(const struct probes *probes, struct problem *problem)
{
	if (may_not_use_events(probes))
		return FAIL(problem,
			    "its probes must be renewed, which needs tracefs; "
			    "run gctrace with sudo, or start it again");
	if (explain_shortage(probes->event_error, problem))
		return -1;
	return FAIL(problem,
		    "its probes must be renewed, and the kernel refused a "
		    "trace event (%s); gctrace will try again",
		    strerror(probes->event_error));
}

static int place(struct probes *probes, const struct probe_request *request,
		 struct problem *problem)
{
	if (!has_descriptors_to_spare()) {
		explain_shortage(EMFILE, problem);
		return -1;
	}
	if (prefers_trace_event(probes->prober, request) &&
	    !try_event(probes, request))
		return 0;
	/* A handler cannot tell a second link's run from a second hit. */
	if (request->replaces)
		return fail_to_renew(probes, problem);
	return attach_links(probes, request, problem);
}

static void ignore_hits(struct probes *probes, bool ignore)
{
	int map = probes->prober->kernel->half_probed_fd;

	if (ignore)
		bpf_map_update_elem(map, &probes->key, &(uint32_t){ 1 },
				    BPF_ANY);
	else if (probes->hits_ignored)
		bpf_map_delete_elem(map, &probes->key);
	probes->hits_ignored = ignore;
}

static const char *why_not_inherited(const struct probes *probes)
{
	if (probes->traits.inherited || probes->traits.provisional)
		return NULL;
	if (probes->traits.by_trace_event)
		return inheritance_test_obstacle(probes->prober->inheritance);
	if (may_not_use_events(probes))
		return "gctrace may not use tracefs or perf events "
		       "(CAP_SYS_ADMIN allows both)";
	return is_shortage(probes->event_error) ?
		       "gctrace was short of file descriptors or memory" :
		       "the kernel refused a trace event";
}

struct probes *probes_place(struct prober *prober,
			    const struct probe_request *request,
			    struct problem *problem)
{
	struct probes *probes = xcalloc(1, sizeof(*probes));

	if (prober->inheritance)
		inheritance_test_obstacle(prober->inheritance);
	probes->prober = prober;
	probes->key = (struct instance_key){ request->process,
					     request->plan->runtime, 0 };
	ignore_hits(probes, request->tid && !request->replaces &&
				    !request->has_breakpoints);
	if (place(probes, request, problem)) {
		probes_remove(probes);
		return NULL;
	}
	if (!probes->traits.deferred)
		ignore_hits(probes, false);
	if (request->tid && runtimes[request->plan->runtime]->forks)
		probes->traits.why_not_inherited = why_not_inherited(probes);
	return probes;
}

const struct probe_traits *probes_traits(const struct probes *probes)
{
	return &probes->traits;
}

static bool is_first_with_its_event(struct probes *const *all, size_t place)
{
	for (size_t i = 0; i < place; i++)
		if (all[i]->shared == all[place]->shared)
			return false;
	return true;
}

/* One at a time: the kernel does nothing for a second while the first has its
 * perf event open, and the first may have passed the later processes by. */
static int apply_event(const struct probes *probes)
{
	struct shared_event *shared = probes->shared;
	int error;

	pthread_mutex_lock(&shared->applying);
	error = trace_event_apply(shared->event, probes->prober->idle_pid);
	pthread_mutex_unlock(&shared->applying);
	return error;
}

int probes_apply(struct probes *const *all, size_t count,
		 struct problem *problem)
{
	int error = 0;

	for (size_t i = 0; i < count && !error; i++)
		if (is_first_with_its_event(all, i))
			error = apply_event(all[i]);
	if (error) {
		explain_attach_failure(-error, true, problem);
		return -1;
	}
	for (size_t i = 0; i < count; i++)
		ignore_hits(all[i], false);
	return 0;
}

void probes_remove(struct probes *probes)
{
	if (!probes)
		return;
	links_detach(&probes->links);
	if (probes->shared)
		leave_event(probes);
	ignore_hits(probes, false);
	free(probes);
}
