/* Replaces files/head_start.c, which reads the real /proc. */
#include "trace/files/head_start.h"

struct head_start *head_start_new(struct workers *workers,
				  const struct analyser *analyser,
				  const struct analysis_request *request,
				  const pid_list *pids)
{
	(void)workers;
	(void)analyser;
	(void)request;
	(void)pids;
	return NULL;
}

void head_start_free(struct head_start *head_start)
{
	(void)head_start;
}

bool head_start_take(struct head_start *head_start, int file_fd,
		     struct analysis *analysis)
{
	(void)head_start;
	(void)file_fd;
	(void)analysis;
	return false;
}

const struct plan *head_start_await_plan(struct head_start *head_start)
{
	(void)head_start;
	return NULL;
}
