#include "trace/kernel/links.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "trace/kernel/multi_link.h"
#include "trace/kernel/procfs.h"

static uint64_t cookie_of(const struct site *site,
			  const struct link_request *request)
{
	union cookie cookie = site->cookie;

	cookie.plan = request->slot % MAX_PLANS;
	cookie.exec_tag = request->tid ? EXEC_TAG(request->exec) : 0;
	return cookie.bits;
}

static int attach_at_once(const struct link_request *request, const char *path,
			  struct links *links)
{
	uint64_t offsets[MAX_SITES], semaphores[MAX_SITES], cookies[MAX_SITES];
	const struct plan *plan = request->plan;
	int link;

	for (uint32_t i = 0; i < plan->site_count; i++) {
		offsets[i] = plan->sites[i].offset;
		semaphores[i] = plan->sites[i].semaphore;
		cookies[i] = cookie_of(&plan->sites[i], request);
	}
	link = multi_link_create(
		bpf_program__fd(request->handler),
		(struct multi_link_sites){ .path = path,
					   .offsets = offsets,
					   .semaphores = semaphores,
					   .cookies = cookies,
					   .count = plan->site_count,
					   .pid = request->tid });
	if (link < 0)
		return link;
	VECTOR_PUSH(&links->multi, link);
	return 0;
}

static int attach_one_by_one(const struct link_request *request,
			     const char *path, struct links *links)
{
	for (uint32_t i = 0; i < request->plan->site_count; i++) {
		const struct site *site = &request->plan->sites[i];
		LIBBPF_OPTS(bpf_uprobe_opts, options,
			    .ref_ctr_offset = site->semaphore,
			    .bpf_cookie = cookie_of(site, request));
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			request->handler,
			request->tid ? (pid_t)request->tid : -1, path,
			site->offset, &options);

		if (!link)
			return -errno;
		VECTOR_PUSH(&links->perf, link);
	}
	return 0;
}

int links_attach(const struct link_request *request, struct links *links)
{
	struct fd_path path = path_of_fd(request->file_fd);

	return request->use == FOR_MULTI_LINKS ?
		       attach_at_once(request, path.text, links) :
		       attach_one_by_one(request, path.text, links);
}

void links_detach(struct links *links)
{
	VECTOR_FOREACH(link, &links->multi)
		close(*link);
	VECTOR_FOREACH(link, &links->perf)
		bpf_link__destroy(*link);
	VECTOR_FREE(&links->multi);
	VECTOR_FREE(&links->perf);
}
