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

/* The nearest-rank percentile of a histogram that is not empty. */
int64_t histogram_percentile(const struct histogram *histogram, int percent);

/* "lower_bound:count" pairs, eight buckets to each doubling. */
void histogram_describe(const struct histogram *histogram, struct text *text);
