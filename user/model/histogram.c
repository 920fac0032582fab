#include "model/histogram.h"

#include <string.h>

#define FINE_BITS 5
#define WRITTEN_BITS 3

/* How many low bits a bucket ignores, if it keeps so many below the top one. */
static int ignored_bits(uint64_t value, int kept)
{
	int top = 63 - __builtin_clzll(value | 1);

	return top > kept ? top - kept : 0;
}

static unsigned int bucket_of(uint64_t value)
{
	int shift = ignored_bits(value, FINE_BITS);

	return (unsigned int)((shift << FINE_BITS) + (value >> shift));
}

static uint64_t lower_bound(unsigned int number)
{
	unsigned int shift = number >> FINE_BITS;

	if (shift)
		shift--;
	return (uint64_t)(number - (shift << FINE_BITS)) << shift;
}

static size_t position_of(const struct histogram *histogram,
			  unsigned int number)
{
	const struct bucket *buckets = histogram->buckets.items;
	size_t low = 0, left = histogram->buckets.count, guess;

	/* Where most durations fall, every bucket is in use. So the distance
	 * from the middle one mostly tells the place. */
	guess = left / 2 + number - (left ? buckets[left / 2].number : 0);
	if (guess < left && buckets[guess].number == number)
		return guess;
	for (; left > 1; left -= left / 2)
		low += (buckets[low + left / 2 - 1].number < number) *
		       (left / 2);
	return low + (left && buckets[low].number < number);
}

static void add_bucket(struct histogram *histogram, struct bucket added)
{
	size_t at = position_of(histogram, added.number);
	size_t after = histogram->buckets.count - at;
	struct bucket *place;

	histogram->count += (int64_t)added.count;
	if (after && histogram->buckets.items[at].number == added.number) {
		histogram->buckets.items[at].count += added.count;
		return;
	}
	VECTOR_PUSH(&histogram->buckets, added);
	place = &histogram->buckets.items[at];
	memmove(place + 1, place, after * sizeof(*place));
	*place = added;
}

void histogram_add(struct histogram *histogram, int64_t ns)
{
	add_bucket(histogram, (struct bucket){ bucket_of((uint64_t)ns), 1 });
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	VECTOR_FOREACH(bucket, &from->buckets)
		add_bucket(into, *bucket);
}

void histogram_free(struct histogram *histogram)
{
	VECTOR_FREE(&histogram->buckets);
	histogram->count = 0;
}

bool histogram_add_described(struct histogram *histogram, int64_t lower_ns,
			     int64_t count)
{
	uint64_t lower = (uint64_t)lower_ns;
	uint64_t width = UINT64_C(1) << ignored_bits(lower, WRITTEN_BITS);

	if (lower % width)
		return false;
	add_bucket(histogram,
		   (struct bucket){ bucket_of(lower + (width - 1) / 2),
				    (uint64_t)count });
	return true;
}

int64_t bucket_lower_ns(const struct bucket *bucket)
{
	return (int64_t)lower_bound(bucket->number);
}

int64_t bucket_upper_ns(const struct bucket *bucket)
{
	return (int64_t)lower_bound(bucket->number + 1);
}

static int64_t middle_of(const struct bucket *bucket)
{
	uint64_t low = lower_bound(bucket->number);

	return (int64_t)(low + (lower_bound(bucket->number + 1) - low) / 2);
}

int64_t histogram_at_rank(const struct histogram *histogram, int64_t rank)
{
	const struct bucket *bucket = histogram->buckets.items;

	while ((rank -= (int64_t)bucket->count) > 0)
		bucket++;
	return middle_of(bucket);
}

int64_t histogram_count_from(const struct histogram *histogram, int64_t ns)
{
	int64_t count = 0;

	VECTOR_FOREACH(bucket, &histogram->buckets)
		if (middle_of(bucket) >= ns)
			count += (int64_t)bucket->count;
	return count;
}

static uint64_t written_bound(const struct bucket *bucket)
{
	uint64_t bound = lower_bound(bucket->number);
	int shift = ignored_bits(bound, WRITTEN_BITS);

	return bound >> shift << shift;
}

void histogram_describe(const struct histogram *histogram, struct text *text)
{
	const struct bucket *buckets = histogram->buckets.items;
	size_t next = 0;

	while (next < histogram->buckets.count) {
		uint64_t bound = written_bound(&buckets[next]);
		int64_t count = 0;

		if (next)
			text_add_char(text, ' ');
		while (next < histogram->buckets.count &&
		       written_bound(&buckets[next]) == bound)
			count += (int64_t)buckets[next++].count;
		text_add_integer(text, (int64_t)bound);
		text_add_char(text, ':');
		text_add_integer(text, count);
	}
}
