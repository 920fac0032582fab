#include "trace/kernel/kernel_types.h"

#include <bpf/btf.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "kernel_type_names.h"

struct extraction {
	const struct btf *kernel;
	uint32_t *new_ids; /* By the kernel's id; 0 for a type that is not
			      taken. */
	VECTOR(uint32_t) taken;
};

/* Returns the id that the type will have. */
static uint32_t take(struct extraction *extraction, uint32_t id)
{
	if (id && !extraction->new_ids[id]) {
		VECTOR_PUSH(&extraction->taken, id);
		extraction->new_ids[id] = (uint32_t)extraction->taken.count;
	}
	return extraction->new_ids[id];
}

static int compare_names(const void *name, const void *entry)
{
	return strcmp(name, *(const char *const *)entry);
}

static void take_named_types(struct extraction *extraction)
{
	static const char *const sorted_names[] = { KERNEL_TYPE_NAMES };
	uint32_t count = btf__type_cnt(extraction->kernel);

	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type =
			btf__type_by_id(extraction->kernel, id);

		if ((btf_is_struct(type) || btf_is_enum(type)) &&
		    bsearch(btf__name_by_offset(extraction->kernel,
						type->name_off),
			    sorted_names, ARRAY_SIZE(sorted_names),
			    sizeof(*sorted_names), compare_names))
			take(extraction, id);
	}
}

/* A copy still refers to other types by the kernel's ids. What a pointer points
 * to plays no part in finding a field, and would bring in all the rest. */
static void renumber(struct extraction *extraction, struct btf_type *type)
{
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++)
			btf_members(type)[i].type =
				take(extraction, btf_members(type)[i].type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = take(extraction, btf_array(type)->type);
		btf_array(type)->index_type =
			take(extraction, btf_array(type)->index_type);
	} else if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = take(extraction, type->type);
	}
}

static bool copy_types(const struct btf *kernel, struct btf *copy)
{
	struct extraction extraction = {
		.kernel = kernel,
		.new_ids = xcalloc(btf__type_cnt(kernel), sizeof(uint32_t))
	};
	int id = 0;

	take_named_types(&extraction);
	for (size_t i = 0; i < extraction.taken.count && id >= 0; i++) {
		id = btf__add_type(
			copy, kernel,
			btf__type_by_id(kernel, extraction.taken.items[i]));
		if (id > 0)
			renumber(&extraction,
				 (struct btf_type *)btf__type_by_id(
					 copy, (uint32_t)id));
	}
	free(extraction.new_ids);
	VECTOR_FREE(&extraction.taken);
	return id > 0;
}

static int write_to_memory(const struct btf *types)
{
	uint32_t size;
	const void *bytes = btf__raw_data(types, &size);
	int fd = bytes ? memfd_create("kernel-types", MFD_CLOEXEC) : -1;

	if (fd < 0 || write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -1;
}

/* libbpf reads the file and then copies it. Faulting the heap in for that all
 * at once is quicker than page by page. */
static struct btf *load_kernels_types(void)
{
	size_t page = (size_t)getpagesize();
	struct stat file;

	if (!stat("/sys/kernel/btf/vmlinux", &file)) {
		size_t size = 2 * (size_t)file.st_size / page * page;
		void *room = aligned_alloc(page, size);

		madvise(room, size, MADV_POPULATE_WRITE);
		free(room);
	}
	return btf__load_vmlinux_btf();
}

int kernel_types_extract(void)
{
	struct btf *kernel = load_kernels_types(), *copy = btf__new_empty();
	int fd = kernel && copy && copy_types(kernel, copy) ?
			 write_to_memory(copy) :
			 -1;

	btf__free(kernel);
	btf__free(copy);
	return fd;
}
