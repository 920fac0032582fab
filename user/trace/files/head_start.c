#include "trace/files/head_start.h"

#include <pthread.h>
#include <unistd.h>

#include "trace/files/open_file.h"
#include "trace/kernel/address_space.h"

/* About as many as there is time for. */
#define MAX_FILES 32

struct identity {
	dev_t device;
	ino_t inode;
	struct file_stamp stamp;
};

struct early_file {
	struct identity identity;
	bool is_done;
	enum verdict verdict;
	struct analysis *analysis; /* NULL unless it holds a runtime. */
};

struct head_start {
	struct job job;
	const struct analyser *analyser;
	struct analysis_request request;
	const pid_list *pids;

	pthread_mutex_t lock; /* For the rest. */
	pthread_cond_t done;
	struct early_file files[MAX_FILES];
	size_t count;
	const struct plan *first_plan;
	bool is_over; /* No further analysis begins. */
	bool has_ended;
};

static bool identify(int fd, struct identity *identity)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;
	*identity = (struct identity){ status.st_dev, status.st_ino,
				       stamp_of(&status) };
	return true;
}

/* With the lock held. */
static struct early_file *find(struct head_start *head_start,
			       const struct identity *identity)
{
	for (size_t i = 0; i < head_start->count; i++) {
		const struct identity *known = &head_start->files[i].identity;

		if (known->device == identity->device &&
		    known->inode == identity->inode &&
		    stamps_are_equal(&known->stamp, &identity->stamp))
			return &head_start->files[i];
	}
	return NULL;
}

/* NULL if the file has been claimed before, or it is too late. */
static struct early_file *claim(struct head_start *head_start,
				const struct identity *identity)
{
	struct early_file *file = NULL;

	pthread_mutex_lock(&head_start->lock);
	if (!head_start->is_over && !find(head_start, identity)) {
		file = &head_start->files[head_start->count++];
		file->identity = *identity;
		head_start->is_over = head_start->count == MAX_FILES;
	}
	pthread_mutex_unlock(&head_start->lock);
	return file;
}

static bool is_over(struct head_start *head_start)
{
	bool over;

	pthread_mutex_lock(&head_start->lock);
	over = head_start->is_over;
	pthread_mutex_unlock(&head_start->lock);
	return over;
}

static void analyse_once(struct head_start *head_start, int fd)
{
	struct identity identity;
	struct analysis analysis;
	struct early_file *file =
		identify(fd, &identity) ? claim(head_start, &identity) : NULL;

	if (!file)
		return;
	analyser_ask(head_start->analyser, fd, identity.stamp.size,
		     &head_start->request, &analysis);
	pthread_mutex_lock(&head_start->lock);
	file->is_done = true;
	file->verdict = analysis.verdict;
	if (analysis_runtime_name(&analysis)) {
		file->analysis = xcalloc(1, sizeof(analysis));
		*file->analysis = analysis;
		if (analysis.verdict == VERDICT_ACCEPTED &&
		    !head_start->first_plan)
			head_start->first_plan = &file->analysis->plan;
	}
	pthread_cond_broadcast(&head_start->done);
	pthread_mutex_unlock(&head_start->lock);
}

static void analyse_files_of(struct head_start *head_start, uint32_t pid)
{
	struct process_space process;

	if (!process_space_open(&process, pid))
		process_space_list_files(&process);
	VECTOR_FOREACH(file, &process.files) {
		int fd = file->is_code && !is_over(head_start) ?
				 process_space_open_file(&process, file) :
				 -1;

		if (fd < 0)
			continue;
		analyse_once(head_start, fd);
		close(fd);
	}
	process_space_close(&process);
}

static void run(struct job *job)
{
	struct head_start *head_start =
		CONTAINER_OF(job, struct head_start, job);

	VECTOR_FOREACH(pid, head_start->pids)
		if (!is_over(head_start))
			analyse_files_of(head_start, *pid);
	pthread_mutex_lock(&head_start->lock);
	head_start->has_ended = true;
	pthread_cond_broadcast(&head_start->done);
	pthread_mutex_unlock(&head_start->lock);
}

struct head_start *head_start_new(struct workers *workers,
				  const struct analyser *analyser,
				  const struct analysis_request *request,
				  const pid_list *pids)
{
	struct head_start *head_start;

	if (!pids->count)
		return NULL;
	head_start = xcalloc(1, sizeof(*head_start));
	head_start->job = (struct job){ .owner = OWNER_HEAD_START, .run = run };
	head_start->analyser = analyser;
	head_start->request = *request;
	head_start->pids = pids;
	pthread_mutex_init(&head_start->lock, NULL);
	pthread_cond_init(&head_start->done, NULL);
	workers_submit(workers, &head_start->job);
	return head_start;
}

void head_start_free(struct head_start *head_start)
{
	for (size_t i = 0; head_start && i < head_start->count; i++)
		free(head_start->files[i].analysis);
	free(head_start);
}

/* A failure may have had a passing cause, so that file gets another try. */
static bool copy_result(const struct early_file *file,
			struct analysis *analysis)
{
	if (file->analysis)
		*analysis = *file->analysis;
	else
		*analysis = (struct analysis){ .verdict = file->verdict };
	return file->verdict != VERDICT_FAILED;
}

bool head_start_take(struct head_start *head_start, int file_fd,
		     struct analysis *analysis)
{
	struct identity identity;
	const struct early_file *file;
	bool found;

	if (!head_start || !identify(file_fd, &identity))
		return false;
	pthread_mutex_lock(&head_start->lock);
	head_start->is_over = true;
	file = find(head_start, &identity);
	while (file && !file->is_done)
		pthread_cond_wait(&head_start->done, &head_start->lock);
	found = file && copy_result(file, analysis);
	pthread_mutex_unlock(&head_start->lock);
	return found;
}

const struct plan *head_start_await_plan(struct head_start *head_start)
{
	const struct plan *plan;

	pthread_mutex_lock(&head_start->lock);
	while (!head_start->first_plan && !head_start->has_ended)
		pthread_cond_wait(&head_start->done, &head_start->lock);
	plan = head_start->first_plan;
	pthread_mutex_unlock(&head_start->lock);
	return plan;
}
