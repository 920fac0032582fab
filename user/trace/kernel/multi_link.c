#include "trace/kernel/multi_link.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

int multi_link_create(int program_fd, struct multi_link_sites sites)
{
	struct {
		int program_fd;
		int target_fd;
		uint32_t attach_type;
		uint32_t flags;
		struct multi_link_sites sites;
	} request = { program_fd, 0, UPROBE_MULTI, 0, sites };
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request,
			      sizeof(request));

	return fd < 0 ? -errno : fd;
}

int multi_link_empty_program(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = UPROBE_MULTI);
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT }
	};

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
			     ARRAY_SIZE(return_zero), &options);
}

/* Older kernels load such a program too. Only one that has the link gets far
 * enough to object that a folder is no file. Until May 2024 a link for one
 * process fired in its first thread only; the same fix refuses a negative id
 * before it looks at the path. */
enum multi_link_support multi_link_support(void)
{
	uint64_t offset = 0;
	struct multi_link_sites sites = { .path = "/",
					  .offsets = &offset,
					  .count = 1 };
	enum multi_link_support support = MULTI_LINKS_MISSING;
	int program = multi_link_empty_program();

	if (program < 0)
		return support;
	if (multi_link_create(program, sites) == -EBADF) {
		sites.pid = UINT32_MAX;
		support = multi_link_create(program, sites) == -EINVAL ?
				  MULTI_LINKS_PER_PROCESS :
				  MULTI_LINKS_PER_FILE;
	}
	close(program);
	return support;
}
