/* Reads a runtime's own count of collections at a fork and at an exit, for the
 * audit. The daemon would come too late for both. It reads the count the rest
 * of the time, and tells these programs which words make it up. */
#pragma once

#include "bpf/shared.bpf.h"

/* Kept with a process's first thread. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct count_location);
} count_locations SEC(".maps");

/* NULL if the daemon has given none for the program that the task runs. */
static __always_inline struct count_location *count_location_of(
	const struct task_struct *task, const struct process_key *process)
{
	struct count_location *location = bpf_task_storage_get(
		&count_locations, task->group_leader, NULL, 0);

	return location && location->process.start == process->start &&
			       location->process.exec == process->exec ?
		       location :
		       NULL;
}

/* Returns the word in the current process, or a negative number. */
VERIFIED_ONCE __s64 read_count_word(__u64 address, __u32 is_wide)
{
	__s64 value = 0;

	if (bpf_probe_read_user(&value, is_wide ? 8 : 4, (const void *)address))
		return NOT_KNOWN;
	return value;
}

struct count_sum {
	const struct count_words *words;
	__s64 total;
	__s64 last_value;
};

static long add_count_word(__u64 number, struct count_sum *sum)
{
	const struct count_word *word;
	__s64 value;

	if (number >= MAX_COUNT_WORDS)
		return 1;
	word = &sum->words->items[number];
	if (word->kind >= WORD_IS_PART)
		return 0;
	value = read_count_word(word->address, word->is_wide);
	if (value < 0) {
		sum->total = NOT_KNOWN;
		return 1;
	}
	if (word->kind == WORD_ADDS)
		sum->last_value = 0;
	if (value > sum->last_value) {
		sum->total += value - sum->last_value;
		sum->last_value = value;
	}
	return 0;
}

/* The location must be the current process's, or NULL. */
static __always_inline struct count_taken take_count(
	const struct count_location *location)
{
	struct count_sum sum = { 0 };

	if (!location || !location->words.count ||
	    location->words.count > MAX_COUNT_WORDS)
		return (struct count_taken){ 0 };
	sum.words = &location->words;
	bpf_loop(location->words.count, add_count_word, &sum, 0);
	return (struct count_taken){ sum.total, location->runtime,
				     sum.total >= 0 };
}

struct word_copy {
	const struct count_words *words;
	struct sampled_totals *totals;
};

static long copy_count_word(__u64 number, struct word_copy *copy)
{
	const struct count_word *word;
	__s64 value;

	if (number >= MAX_COUNT_WORDS)
		return 1;
	word = &copy->words->items[number];
	value = read_count_word(word->address, word->is_wide) + 1;
	/* A runtime may clear or free its count as it shuts down. */
	if (value > (__s64)copy->totals->words[number])
		copy->totals->words[number] = value;
	return 0;
}

/* For an instance that is sampled. The location is as for take_count(). */
static __always_inline void copy_count_words(
	const struct count_location *location, __u32 runtime,
	struct sampled_totals *totals)
{
	struct word_copy copy = { NULL, totals };

	if (!location || location->runtime != runtime)
		return;
	copy.words = &location->words;
	bpf_loop(location->words.count, copy_count_word, &copy, 0);
}

/* A fork has its parent's memory, and so its count, in the same place. */
static __always_inline void pass_count_location(
	struct count_location *of_parent, const struct task_struct *child_task,
	const struct process_key *child)
{
	struct count_location *location = bpf_task_storage_get(
		&count_locations, (struct task_struct *)child_task, of_parent,
		BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (location)
		location->process = *child;
}
