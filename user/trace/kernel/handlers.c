#include "trace/kernel/handlers.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "handler_objects.h"
#include "runtimes/runtime.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/multi_link.h"
#include "trace/kernel/objects.h"

struct handlers {
	const struct kernel *kernel;
	/* A lock for each use, so that a new program's link never waits for the
	 * verifier to finish with the other. */
	pthread_mutex_t locks[HANDLER_USES];
	struct bpf_object *objects[HANDLER_USES][MAX_RUNTIMES];
	/* Each runtime's own task storage, or -1. All uses share it, because a
	 * pause can begin under a link and end under a trace event. */
	pthread_mutex_t storage_lock;
	int storage_fds[MAX_RUNTIMES];
};

struct handlers *handlers_new(const struct kernel *kernel)
{
	struct handlers *handlers = xcalloc(1, sizeof(*handlers));

	handlers->kernel = kernel;
	for (size_t use = 0; use < HANDLER_USES; use++)
		pthread_mutex_init(&handlers->locks[use], NULL);
	pthread_mutex_init(&handlers->storage_lock, NULL);
	for (size_t runtime = 0; runtime < MAX_RUNTIMES; runtime++)
		handlers->storage_fds[runtime] = -1;
	return handlers;
}

void handlers_free(struct handlers *handlers)
{
	for (size_t use = 0; use < HANDLER_USES; use++)
		for (size_t runtime = 0; runtime < MAX_RUNTIMES; runtime++)
			bpf_object__close(handlers->objects[use][runtime]);
	for (size_t runtime = 0; runtime < MAX_RUNTIMES; runtime++)
		if (handlers->storage_fds[runtime] >= 0)
			close(handlers->storage_fds[runtime]);
	free(handlers);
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

int share_maps(struct bpf_object *object, const struct kernel *kernel)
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

/* Returns the map, or a negative errno. The kernel wants BTF for task storage,
 * but only checks the value's size, so an array of ints describes it. */
static int create_task_storage(const struct bpf_map *like)
{
	LIBBPF_OPTS(bpf_map_create_opts, options,
		    .map_flags = BPF_F_NO_PREALLOC);
	uint32_t size = bpf_map__value_size(like);
	struct btf *types = btf__new_empty();
	int key, result;

	if (!types)
		return -errno;
	key = btf__add_int(types, "int", sizeof(int), BTF_INT_SIGNED);
	options.btf_key_type_id = key;
	options.btf_value_type_id =
		btf__add_array(types, key, key, size / sizeof(int));
	result = btf__load_into_kernel(types);
	options.btf_fd = btf__fd(types);
	if (!result)
		result = bpf_map_create(BPF_MAP_TYPE_TASK_STORAGE,
					bpf_map__name(like), sizeof(int), size,
					0, &options);
	btf__free(types);
	return result;
}

static int share_own_storage(struct handlers *handlers, uint32_t runtime,
			     struct bpf_object *object)
{
	struct bpf_map *map =
		bpf_object__find_map_by_name(object, "own_threads");
	int fd;

	pthread_mutex_lock(&handlers->storage_lock);
	if (handlers->storage_fds[runtime] < 0)
		handlers->storage_fds[runtime] = create_task_storage(map);
	fd = handlers->storage_fds[runtime];
	pthread_mutex_unlock(&handlers->storage_lock);
	return fd < 0 ? fd : bpf_map__reuse_fd(map, fd);
}

static struct bpf_program *chosen_program(const struct bpf_object *object,
					  const struct kernel *kernel,
					  enum handler_use use)
{
	bool ticks = use == FOR_TICKS;
	struct bpf_program *with_stacks = bpf_object__find_program_by_name(
		object,
		ticks ? TICK_PROGRAM WITH_STACKS : PROBE_PROGRAM WITH_STACKS);

	if (with_stacks && kernel->stacks)
		return with_stacks;
	return bpf_object__find_program_by_name(object, ticks ? TICK_PROGRAM :
								PROBE_PROGRAM);
}

/* The verifier is spared the program that is not wanted. */
static int load_chosen_program(const struct kernel *kernel,
			       enum handler_use use, struct bpf_object *object)
{
	struct bpf_program *chosen = chosen_program(object, kernel, use),
			   *program;
	struct bpf_map *map;
	int error = 0;

	bpf_object__for_each_map(map, object)
		if (!strncmp(bpf_map__name(map), STACKS_MAPS,
			     strlen(STACKS_MAPS)))
			bpf_map__set_autocreate(map, kernel->stacks);
	map = bpf_object__find_map_by_name(object, TICK_MAP);
	if (map)
		bpf_map__set_autocreate(map, use == FOR_TICKS);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, program == chosen);
	if (use == FOR_MULTI_LINKS)
		error = bpf_program__set_expected_attach_type(chosen,
							      UPROBE_MULTI);
	return error ? error : bpf_object__load(object);
}

static int load(struct handlers *handlers, uint32_t runtime,
		enum handler_use use)
{
	const struct kernel *kernel = handlers->kernel;
	struct bpf_object *object =
		open_handlers(kernel, runtimes[runtime]->name);
	int error = object ? share_maps(object, kernel) : -errno;

	if (!error)
		error = share_own_storage(handlers, runtime, object);
	if (!error)
		error = load_chosen_program(kernel, use, object);
	if (error)
		bpf_object__close(object);
	else
		handlers->objects[use][runtime] = object;
	malloc_trim(0);
	return error;
}

const struct bpf_program *handlers_get(struct handlers *handlers,
				       uint32_t runtime, enum handler_use use,
				       struct problem *problem)
{
	int error = 0;

	pthread_mutex_lock(&handlers->locks[use]);
	if (!handlers->objects[use][runtime])
		error = load(handlers, runtime, use);
	pthread_mutex_unlock(&handlers->locks[use]);
	if (!error)
		return chosen_program(handlers->objects[use][runtime],
				      handlers->kernel, use);
	explain_load_failure(-error, problem);
	errno = -error;
	return NULL;
}

int handlers_watches_fd(const struct handlers *handlers, uint32_t runtime)
{
	return bpf_object__find_map_fd_by_name(
		handlers->objects[FOR_TICKS][runtime], TICK_MAP);
}
