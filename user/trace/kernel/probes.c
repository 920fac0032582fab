#include "trace/kernel/probes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "handlers.h"
#include "runtimes/runtime.h"
#include "trace/kernel/multi_link.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/procfs.h"

struct prober {
	struct kernel *kernel;
	enum multi_link_support multi_links;
	pthread_mutex_t lock;
	struct bpf_object *handlers[32];
};

struct prober *prober_new(struct kernel *kernel)
{
	struct prober *prober = xcalloc(1, sizeof(*prober));

	prober->kernel = kernel;
	prober->multi_links = multi_link_support();
	pthread_mutex_init(&prober->lock, NULL);
	log_verbose("placing probes with %s",
		    prober->multi_links ? "uprobe_multi links" : "perf events");
	return prober;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(prober->handlers); i++)
		bpf_object__close(prober->handlers[i]);
	free(prober);
}

static bool uses_multi_links(const struct prober *prober, uint32_t runtime)
{
	return prober->multi_links >= (runtimes[runtime]->hot ?
					       MULTI_LINKS_PER_PROCESS :
					       MULTI_LINKS_PER_FILE);
}

static struct bpf_object *open_handlers(const struct kernel *kernel,
					const char *runtime)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = runtime,
		    .btf_custom_path = kernel->types_path);
	const void *bytes = NULL;
	size_t size = 0;

#define HANDLERS(name)               \
	if (!strcmp(runtime, #name)) \
		bytes = name##_bpf__elf_bytes(&size);
	EVERY_RUNTIMES_HANDLERS
	return bpf_object__open_mem(bytes, size, &options);
}

static int share_maps(struct bpf_object *object, const struct kernel *kernel)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const struct bpf_map *shared =
			bpf_map__is_internal(map) ?
				NULL :
				bpf_object__find_map_by_name(
					kernel->object, bpf_map__name(map));
		int error =
			shared ? bpf_map__reuse_fd(map, bpf_map__fd(shared)) :
				 0;

		if (error)
			return error;
	}
	return 0;
}

static struct bpf_program *chosen_program(const struct bpf_object *object,
					  const struct kernel *kernel)
{
	struct bpf_program *first = bpf_object__next_program(object, NULL);
	struct bpf_program *with_stacks =
		bpf_object__find_program_by_name(object, STACKS_PROGRAM);

	if (with_stacks && kernel->stacks)
		return with_stacks;
	return first == with_stacks ? bpf_object__next_program(object, first) :
				      first;
}

/* The verifier is spared the program that is not wanted. */
static int load_chosen_program(const struct prober *prober, uint32_t runtime,
			       struct bpf_object *object)
{
	struct bpf_program *chosen = chosen_program(object, prober->kernel),
			   *program;
	int error = 0;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, program == chosen);
	if (uses_multi_links(prober, runtime))
		error = bpf_program__set_expected_attach_type(chosen,
							      UPROBE_MULTI);
	return error ? error : bpf_object__load(object);
}

static int load_handlers(struct prober *prober, uint32_t runtime)
{
	struct bpf_object *object =
		open_handlers(prober->kernel, runtimes[runtime]->name);
	int error = object ? share_maps(object, prober->kernel) : -errno;

	if (!error)
		error = load_chosen_program(prober, runtime, object);
	if (error)
		bpf_object__close(object);
	else
		prober->handlers[runtime] = object;
	malloc_trim(0);
	return error;
}

static struct bpf_program *handler_of(struct prober *prober, uint32_t runtime,
				      struct problem *problem)
{
	int error = 0;

	pthread_mutex_lock(&prober->lock);
	if (!prober->handlers[runtime])
		error = load_handlers(prober, runtime);
	pthread_mutex_unlock(&prober->lock);
	if (!error)
		return chosen_program(prober->handlers[runtime],
				      prober->kernel);
	explain_load_failure(-error, problem);
	return NULL;
}

static uint64_t cookie_of(const struct site *site,
			  const struct probe_scope *scope)
{
	union cookie cookie = site->cookie;

	cookie.plan = scope->slot % MAX_PLANS;
	cookie.exec_tag = scope->pid ? EXEC_TAG(scope->exec) : 0;
	return cookie.bits;
}

static int attach_at_once(const struct bpf_program *handler, const char *path,
			  const struct plan *plan,
			  const struct probe_scope *scope,
			  struct probes *probes)
{
	uint64_t offsets[MAX_SITES], semaphores[MAX_SITES], cookies[MAX_SITES];
	int link;

	for (uint32_t i = 0; i < plan->site_count; i++) {
		offsets[i] = plan->sites[i].offset;
		semaphores[i] = plan->sites[i].semaphore;
		cookies[i] = cookie_of(&plan->sites[i], scope);
	}
	link = multi_link_create(
		bpf_program__fd(handler),
		(struct multi_link_sites){ .path = path,
					   .offsets = offsets,
					   .semaphores = semaphores,
					   .cookies = cookies,
					   .count = plan->site_count,
					   .pid = scope->pid });
	if (link < 0)
		return link;
	VECTOR_PUSH(&probes->multi_links, link);
	return 0;
}

static int attach_one_by_one(const struct bpf_program *handler,
			     const char *path, const struct plan *plan,
			     const struct probe_scope *scope,
			     struct probes *probes)
{
	for (uint32_t i = 0; i < plan->site_count; i++) {
		const struct site *site = &plan->sites[i];
		LIBBPF_OPTS(bpf_uprobe_opts, options,
			    .ref_ctr_offset = site->semaphore,
			    .bpf_cookie = cookie_of(site, scope));
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			handler, scope->pid ? (pid_t)scope->pid : -1, path,
			site->offset, &options);

		if (!link)
			return -errno;
		VECTOR_PUSH(&probes->perf_links, link);
	}
	return 0;
}

int probes_attach(struct prober *prober, int file_fd, const struct plan *plan,
		  const struct probe_scope *scope, struct probes *probes,
		  struct problem *problem)
{
	const struct bpf_program *handler =
		handler_of(prober, plan->runtime, problem);
	struct fd_path path = path_of_fd(file_fd);
	bool at_once = uses_multi_links(prober, plan->runtime);
	int error;

	if (!handler)
		return -1;
	error = (at_once ? attach_at_once : attach_one_by_one)(
		handler, path.text, plan, scope, probes);
	if (!error)
		return 0;
	probes_detach(probes);
	explain_attach_failure(-error, !at_once, problem);
	return -1;
}

void probes_detach(struct probes *probes)
{
	VECTOR_FOREACH(link, &probes->multi_links)
		close(*link);
	VECTOR_FOREACH(link, &probes->perf_links)
		bpf_link__destroy(*link);
	VECTOR_FREE(&probes->multi_links);
	VECTOR_FREE(&probes->perf_links);
}
