#include "trace/kernel/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "trace/kernel/procfs.h"

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
/* A guard page is marked as swapped too. */
#define PAGE_IS_A_GUARD (UINT64_C(1) << 58)
#define PAGES_AT_ONCE 1024

static struct process_space *process_of(struct address_space *space)
{
	return CONTAINER_OF(space, struct process_space, space);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static void forget_files(struct process_space *process)
{
	VECTOR_FOREACH(file, &process->files)
		free(file->path);
	VECTOR_FREE(&process->files);
}

/* Reading a device's memory can have effects, so those are left out. */
static void add_mapping(struct process_space *process, char *line,
			region_list *regions)
{
	struct file_mapping file;
	const char *access;
	char *rest;
	bool is_anonymous;

	file.start = strtoull(line, &rest, 16);
	file.end = strtoull(rest + 1, &rest, 16);
	access = rest + 1;
	file.offset = strtoull(access + strlen("rwxp"), &rest, 16);
	rest += strcspn(rest, "/[\n");
	rest[strcspn(rest, "\n")] = '\0';
	is_anonymous = !*rest || starts_with(rest, "[heap") ||
		       starts_with(rest, "[anon") ||
		       starts_with(rest, "/anon_hugepage") ||
		       starts_with(rest, "/dev/zero");
	if (access[0] != 'r' || access[3] != 'p' ||
	    (!is_anonymous && (*rest != '/' || starts_with(rest, "/dev/")) &&
	     !starts_with(rest, "/dev/shm/")))
		return;
	VECTOR_PUSH(regions,
		    ((struct region){ file.start, file.end,
				      is_anonymous && access[1] == 'w' }));
	if (is_anonymous)
		return;
	file.path = xstrdup(rest);
	file.is_code = access[2] == 'x';
	VECTOR_PUSH(&process->files, file);
}

/* Neighbours are joined, since an object can lie across two. The list is not
 * read in one moment, so its regions can also overlap. */
static void join_regions(region_list *regions)
{
	size_t kept = 0;

	VECTOR_FOREACH(region, regions) {
		struct region *last = kept ? &regions->items[kept - 1] : NULL;

		if (last && region->end <= last->end)
			continue;
		if (last && region->start <= last->end &&
		    region->may_hold_heap == last->may_hold_heap) {
			last->end = region->end;
			continue;
		}
		region->start = MAX(region->start, last ? last->end : 0);
		regions->items[kept++] = *region;
	}
	regions->count = kept;
}

static void list_regions(struct address_space *space, region_list *regions)
{
	struct process_space *process = process_of(space);
	char *line = NULL;
	size_t size = 0;

	forget_files(process);
	rewind(process->maps);
	while (getline(&line, &size, process->maps) > 0)
		add_mapping(process, line, regions);
	free(line);
	join_regions(regions);
}

void process_space_list_files(struct process_space *process)
{
	region_list regions = { 0 };

	list_regions(&process->space, &regions);
	VECTOR_FREE(&regions);
}

static enum residency residency_of(uint64_t entry)
{
	if (entry & PAGE_IS_PRESENT)
		return BLOCK_RESIDENT;
	return entry & PAGE_IS_SWAPPED && !(entry & PAGE_IS_A_GUARD) ?
		       BLOCK_SWAPPED :
		       BLOCK_ABSENT;
}

static void find_residency(struct address_space *space, uint64_t address,
			   size_t blocks, uint8_t *residency)
{
	uint64_t page_bytes = (uint64_t)getpagesize(), entries[PAGES_AT_ONCE];
	uint64_t last = (address + (blocks - 1) * BLOCK_BYTES) / page_bytes;
	uint64_t first = 0, count = 0;

	for (size_t i = 0; i < blocks; i++) {
		uint64_t page = (address + i * BLOCK_BYTES) / page_bytes;

		if (page >= first + count) {
			first = page;
			count = MIN(last - first + 1, PAGES_AT_ONCE);
			if (!procfs_read_memory(process_of(space)->pagemap,
						first * sizeof(*entries),
						entries,
						count * sizeof(*entries)))
				memset(entries, 0, sizeof(entries));
		}
		residency[i] = residency_of(entries[page - first]);
	}
}

static bool read_memory(struct address_space *space, uint64_t address,
			void *into, size_t size)
{
	return procfs_read_memory(process_of(space)->memory, address, into,
				  size);
}

int process_space_open_file(const struct process_space *process,
			    const struct file_mapping *file)
{
	return procfs_open_mapped(
		process->tid,
		&(struct mapping_record){ .start = file->start,
					  .end = file->end },
		file->path);
}

static bool read_from_file(struct address_space *space, uint64_t address,
			   void *block)
{
	const struct process_space *process = process_of(space);
	bool has_read = false;

	VECTOR_FOREACH(file, &process->files) {
		int fd;

		if (address < file->start || address >= file->end ||
		    (fd = process_space_open_file(process, file)) < 0)
			continue;
		memset(block, 0, BLOCK_BYTES);
		has_read =
			pread(fd, block, BLOCK_BYTES,
			      (off_t)(file->offset + address - file->start)) >
			0;
		close(fd);
	}
	return has_read;
}

int process_space_open(struct process_space *process, uint32_t tid)
{
	char path[64];

	*process = (struct process_space){
		.space = { list_regions, find_residency, read_memory,
			   read_from_file },
		.tid = tid,
		.memory = procfs_open_memory(tid),
		.pagemap = -1,
	};
	if (process->memory < 0)
		return process->memory;
	snprintf(path, sizeof(path), "/proc/%u/pagemap", tid);
	process->pagemap = open(path, O_RDONLY | O_CLOEXEC);
	if (process->pagemap < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	process->maps = fopen(path, "re");
	return process->maps ? 0 : -errno;
}

/* Once a program's memory is gone, its pagemap is empty. */
bool process_space_has_ended(struct process_space *process)
{
	uint64_t entry;

	return !procfs_read_memory(process->pagemap, 0, &entry, sizeof(entry));
}

void process_space_close(struct process_space *process)
{
	forget_files(process);
	if (process->maps)
		fclose(process->maps);
	if (process->pagemap >= 0)
		close(process->pagemap);
	if (process->memory >= 0)
		close(process->memory);
}
