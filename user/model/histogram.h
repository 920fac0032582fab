/* A histogram of durations with 32 buckets to each doubling, so that the
 * middle of a bucket is within 1.6% of all in it. Only buckets in use take
 * memory. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/text.h"

struct bucket {
	uint64_t number : 12;
	uint64_t count : 52;
};

/* All zeroes is empty. */
struct histogram {
	VECTOR(struct bucket) buckets; /* In rising order. */
	int64_t count;
};

void histogram_add(struct histogram *histogram, int64_t ns);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_free(struct histogram *histogram);

/* Adds one of the pairs that histogram_describe writes, at its middle. False
 * if no bucket begins there. */
bool histogram_add_described(struct histogram *histogram, int64_t lower_ns,
			     int64_t count);

/* The middle of the bucket that holds the duration of that rank, from 1. */
int64_t histogram_at_rank(const struct histogram *histogram, int64_t rank);
/* A bucket holds the durations from its lower bound up to its upper one. */
int64_t bucket_lower_ns(const struct bucket *bucket);
int64_t bucket_upper_ns(const struct bucket *bucket);
/* How many are in the buckets whose middle is at least that. */
int64_t histogram_count_from(const struct histogram *histogram, int64_t ns);

/* "lower_bound:count" pairs, eight buckets to each doubling. */
void histogram_describe(const struct histogram *histogram, struct text *text);
