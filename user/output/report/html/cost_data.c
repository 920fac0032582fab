#include "output/report/html/cost_data.h"

#include <search.h>
#include <sys/param.h>

#define MOST_POINTS 400
#define FEWEST_POINTS 8
/* With many processes, each gets its share of this many points. */
#define POINTS_IN_ALL 40000

void cost_store_init(struct cost_store *store)
{
	*store =
		(struct cost_store){ .index.compare = index_compare_addresses };
}

static void data_free(void *item)
{
	struct cost_data *data = item;

	VECTOR_FREE(&data->points);
	free(data);
}

void cost_store_free(struct cost_store *store)
{
	tdestroy(store->index.root, data_free);
}

const struct cost_data *cost_data_of(const struct cost_store *store,
				     const struct process *process)
{
	return index_find(&store->index, &process);
}

static struct cost_data *data_for(struct cost_store *store,
				  const struct process *process)
{
	struct cost_data *data = index_find(&store->index, &process);

	if (data)
		return data;
	data = xcalloc(1, sizeof(*data));
	data->process = process;
	data->samples_per_point = 1;
	index_add(&store->index, data);
	return data;
}

static void take_level(int64_t *level, int64_t later)
{
	if (later != UNKNOWN)
		*level = later;
}

static void absorb(struct cost_point *point, const struct cost_point *later)
{
	point->time = MAX(point->time, later->time);
	add_if_known(&point->gc_cpu_ns, later->gc_cpu_ns);
	add_if_known(&point->process_cpu_ns, later->process_cpu_ns);
	take_level(&point->heap_bytes, later->heap_bytes);
	take_level(&point->live_objects, later->live_objects);
	take_level(&point->limit_bytes, later->limit_bytes);
	take_level(&point->rss_anon_bytes, later->rss_anon_bytes);
}

static void merge_neighbours(struct cost_data *data)
{
	struct cost_point *points = data->points.items;

	for (size_t i = 0; i < data->points.count; i++)
		if (i % 2)
			absorb(&points[i / 2], &points[i]);
		else
			points[i / 2] = points[i];
	data->points.count = (data->points.count + 1) / 2;
	data->samples_per_point *= 2;
}

static void add_point(struct cost_data *data, const struct cost_point *point,
		      size_t room)
{
	if (data->points.count &&
	    data->samples_in_last < data->samples_per_point) {
		absorb(&data->points.items[data->points.count - 1], point);
		data->samples_in_last++;
		return;
	}
	if (data->points.count >= room)
		merge_neighbours(data);
	VECTOR_PUSH(&data->points, *point);
	data->samples_in_last = 1;
}

void cost_store_add(struct cost_store *store, const struct process *process,
		    int64_t time, const struct counter *counters, size_t count)
{
	struct gc_cost cost = cost_of_counters(counters, count);
	struct cost_point point = { time,
				    cost.gc_cpu_ns,
				    cost.process_cpu_ns,
				    cost.heap_bytes,
				    cost.live_objects,
				    cost.heap_limit_bytes,
				    cost.rss_anon_bytes };
	size_t share = POINTS_IN_ALL / (store->index.count + 1);

	if (time >= 0 &&
	    (cost.process_cpu_ns != UNKNOWN || cost.heap_bytes != UNKNOWN ||
	     cost.rss_anon_bytes != UNKNOWN))
		add_point(data_for(store, process), &point,
			  MAX(MIN(share, MOST_POINTS), FEWEST_POINTS));
}
