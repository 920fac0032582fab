#include "model/census.h"

#include <string.h>
#include <sys/param.h>

static int compare_types(const void *key, const void *other)
{
	return strcmp(*(char *const *)key, *(char *const *)other);
}

struct census_row *census_row_for(struct census *census, const char *type)
{
	struct census_row *row;

	census->by_type.compare = compare_types;
	row = index_find(&census->by_type, &type);
	if (!row && census->rows.count >= MAX_CENSUS_ROWS) {
		type = "(other types)";
		row = index_find(&census->by_type, &type);
	}
	if (!row) {
		row = xcalloc(1, sizeof(*row));
		row->type = xstrdup(type);
		index_add(&census->by_type, row);
		VECTOR_PUSH(&census->rows, row);
	}
	return row;
}

/* Ages are read a moment after the objects are counted. */
int64_t census_row_old(const struct census_row *row)
{
	return MAX(row->objects - row->young - row->frozen, 0);
}

struct census_row census_total(const struct census *census)
{
	struct census_row total = { 0 };

	VECTOR_FOREACH(row, &census->rows) {
		total.objects += (*row)->objects;
		total.bytes += (*row)->bytes;
		total.young += (*row)->young;
		total.frozen += (*row)->frozen;
		total.objects_change += (*row)->objects_change;
		total.bytes_change += (*row)->bytes_change;
	}
	return total;
}

void census_compare(struct census *later, const struct census *earlier,
		    int64_t ns_between)
{
	VECTOR_FOREACH(row, &later->rows) {
		(*row)->objects_change = (*row)->objects;
		(*row)->bytes_change = (*row)->bytes;
	}
	VECTOR_FOREACH(before, &earlier->rows) {
		struct census_row *row = census_row_for(later, (*before)->type);

		row->objects_change -= (*before)->objects;
		row->bytes_change -= (*before)->bytes;
	}
	later->compared_over_ns = ns_between;
}

static int compare_ranks(const void *one, const void *other)
{
	const struct census_row *a = *(struct census_row *const *)one;
	const struct census_row *b = *(struct census_row *const *)other;

	if (a->bytes_change != b->bytes_change)
		return a->bytes_change > b->bytes_change ? -1 : 1;
	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	return strcmp(a->type, b->type);
}

static void remove_row(struct census *census, struct census_row *row)
{
	index_remove(&census->by_type, row);
	for (size_t i = 0; i < HOLDERS_KEPT; i++)
		free(row->holders[i].path);
	free(row->type);
	free(row);
}

void census_rank(struct census *census)
{
	size_t kept = 0;

	VECTOR_FOREACH(row, &census->rows) {
		if ((*row)->objects || (*row)->objects_change)
			census->rows.items[kept++] = *row;
		else
			remove_row(census, *row);
	}
	census->rows.count = kept;
	VECTOR_SORT(&census->rows, compare_ranks);
}

void census_free(struct census *census)
{
	VECTOR_FOREACH(row, &census->rows)
		remove_row(census, *row);
	VECTOR_FREE(&census->rows);
	free(census->command);
	*census = (struct census){ 0 };
}
