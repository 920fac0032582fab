/* The processes of a report while its files are read: who is who, for how long
 * each was observed, and their totals. */
#pragma once

#include "base/index.h"
#include "input/admission.h"
#include "input/lines.h"

struct identity {
	int64_t pid;
	int64_t started;
	const char *runtime; /* From the pool of names. */
	const char *host;
};

struct saved_process {
	struct identity identity;
	struct process *process;
	enum source_kind kind; /* Of the rows that it is made from. */
	size_t source;	       /* The file that last had a row of it. */
	size_t first_source;
	int64_t first_time;
	int64_t last_time;   /* Of its latest snapshot. */
	int64_t open_since;  /* UNKNOWN while it is not observed. */
	int64_t attached_at; /* Its latest attach row. */
	int64_t closed_at;
};

struct process_index {
	struct report *report;
	const struct input_request *request;
	struct admission admission;
	struct window window;
	struct saved_process unwanted; /* Stands for those that are left out. */
	struct index processes;
	size_t source;
	int64_t latest_time; /* In this file. */
	int64_t sum_of_times;
	int64_t sum_of_counts;
	bool told_of_pooling;
	bool told_of_both;
};

void process_index_init(struct process_index *index,
			const struct input_request *request,
			struct window window, struct report *report);
/* Hands the processes to the report, in its order. */
void process_index_finish(struct process_index *index);

void process_index_begin_source(struct process_index *index, const char *name,
				enum source_kind kind);
/* Those that were never detached were observed until the file's end. */
void process_index_end_source(struct process_index *index);
struct source *process_index_source(const struct process_index *index);

/* For a row of that time and description. Returns index->unwanted for a process
 * that the filters leave out, and NULL, with the problem, if it was read
 * before. */
struct saved_process *process_index_find(struct process_index *index,
					 const struct identity *identity,
					 const struct process *description,
					 enum source_kind kind, int64_t time,
					 struct problem *problem);

/* Both fail if the totals would overflow. */
int process_index_add_event(struct process_index *index,
			    struct saved_process *saved, struct gc_event *event,
			    struct problem *problem);
int process_index_add_snapshot(struct process_index *index,
			       struct saved_process *saved,
			       struct snapshot *snapshot,
			       struct problem *problem);
