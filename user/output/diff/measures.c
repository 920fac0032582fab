#include "output/diff/measures.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* Two runs of the same thing differ by about this much anyway. */
#define LEAST_CHANGE 0.10
#define LEAST_BYTES (4.0 * MIB)
/* So many standard deviations arise by chance 1 time in 20. */
#define DEVIATIONS 2
/* The longest pause has changed if chance would put all of the longest ones on
 * one side at most this often. The second limit is for pauses that are at least
 * twice the other side's longest. */
#define USUAL_CHANCE 0.05
#define CHANCE_FOR_DOUBLE 0.15
#define PAUSES_FOR_P99 100
/* What one sample stands for, on most kernels. */
#define USUAL_TICK_NS (4 * MILLISECOND)

const struct measure_def measure_defs[MEASURES] = {
	[LONGEST] = { "longest pause", "max_ns", IN_NS, 2 * MILLISECOND },
	[P99] = { "p99", "p99_ns", IN_NS, 0 },
	[LONG_RATE] = { "long pauses a minute", "long_pauses_per_minute",
			IN_RATE, 0 },
	[PAUSED_SHARE] = { "share of time paused", "paused_percent", IN_PERCENT,
			   0.2 },
	[PAUSED_ON_CPU] = { "  of it on a CPU", "paused_on_cpu_percent",
			    IN_PERCENT, 0 },
	[PAUSE_RATE] = { "pauses a minute", "pauses_per_minute", IN_RATE, 0 },
	[GC_CPU_SHARE] = { "GC's share of CPU", "gc_cpu_percent", IN_PERCENT,
			   2 },
	[STALLED_SHARE] = { "share of time stalled", "stalled_percent",
			    IN_PERCENT, 1 },
	[HEAP] = { "heap after GC", "heap_bytes", IN_BYTES, 0 },
	[LIVE_OBJECTS] = { "objects after GC", "live_objects", IN_COUNT, 0 },
	[RESIDENT] = { "resident memory", "rss_bytes", IN_BYTES, 0 },
	[RUN_TIME] = { "run time", "run_ns", IN_NS, 0 },
	[TOTAL_PAUSED] = { "paused in all", "total_ns", IN_NS, 0 },
	[TOTAL_GC_CPU] = { "GC's CPU in all", "gc_cpu_ns", IN_NS, 0 },
	[TOTAL_CPU] = { "CPU in all", "process_cpu_ns", IN_NS, 0 },
};

static double known_or_nan(int64_t value)
{
	return value < 0 ? NAN : (double)value;
}

static double for_each_ns(const struct side *side, int64_t amount)
{
	return side->observed_ns ?
		       known_or_nan(amount) / (double)side->observed_ns :
		       NAN;
}

/* Not known if -m left long ones out, or a snapshot lacks its histogram. */
static int64_t count_long(const struct stats *stats, int64_t long_ns)
{
	if (stats->max_ns < long_ns)
		return 0;
	if (stats->omitted_max_ns >= long_ns ||
	    stats->histogram.count + stats->omitted + stats->lost <
		    stats->pauses)
		return UNKNOWN;
	return MAX(histogram_count_from(&stats->histogram, long_ns), 1);
}

static double gc_cpu_share(const struct side *side)
{
	if (gc_cpu_percent(&side->cost) >= 0)
		return gc_cpu_percent(&side->cost);
	return stats_has_activity(&side->stats) ? NAN : 0;
}

/* Of its largest process. Format 1 has only the snapshots' figure. */
static double resident_bytes(const struct side *side)
{
	int64_t most = UNKNOWN;

	VECTOR_FOREACH(member, &side->pool->members) {
		int64_t anonymous =
			period_counter(&(*member)->run, &counter_rss_anon);

		most = MAX(most,
			   anonymous >= 0 ? anonymous : (*member)->rss_bytes);
	}
	return known_or_nan(most);
}

/* Samples that caught no pause show only that there was no long one. */
static double longest_of(const struct match *match, int which)
{
	const struct stats *stats = &match->sides[which].stats;

	if (stats->is_sampled && !stats->pauses &&
	    match->sides[!which].stats.max_ns < ALWAYS_SAMPLED_NS)
		return NAN;
	return (double)MAX(stats->max_ns, 0);
}

double measure_of(const struct match *match, int which, enum measure measure)
{
	const struct side *side = &match->sides[which];
	const struct stats *stats = &side->stats;

	if (!side->pool)
		return NAN;
	switch (measure) {
	case LONGEST:
		return longest_of(match, which);
	case P99:
		return stats_has_activity(stats) ?
			       known_or_nan(stats_percentile(stats, 99)) :
			       0;
	case LONG_RATE:
		return MINUTE *
		       for_each_ns(side, count_long(stats, match->long_ns));
	case PAUSED_SHARE:
		return percent_of(stats->total_ns, side->observed_ns);
	case PAUSED_ON_CPU:
		return stats->cpu_known_ns > 0 ?
			       percent_of(stats->cpu_ns, stats->cpu_known_ns) :
			       NAN;
	case PAUSE_RATE:
		return stats->is_sampled ?
			       NAN :
			       MINUTE * for_each_ns(side, stats->pauses);
	case GC_CPU_SHARE:
		return gc_cpu_share(side);
	case STALLED_SHARE:
		return 100 * for_each_ns(side, side->cost.stall_ns);
	case HEAP:
		return known_or_nan(side->cost.heap_bytes);
	case LIVE_OBJECTS:
		return known_or_nan(side->cost.live_objects);
	case RESIDENT:
		return resident_bytes(side);
	case RUN_TIME:
		return (double)pool_span_ns(side->pool);
	case TOTAL_PAUSED:
		return (double)stats->total_ns;
	case TOTAL_GC_CPU:
		return known_or_nan(side->cost.gc_cpu_ns);
	default:
		return known_or_nan(side->cost.process_cpu_ns);
	}
}

int64_t measure_pauses(const struct match *match, int side,
		       enum measure measure)
{
	const struct stats *stats = &match->sides[side].stats;

	if (!match->sides[side].pool)
		return UNKNOWN;
	if (measure == LONG_RATE)
		return count_long(stats, match->long_ns);
	return measure <= PAUSE_RATE || measure == TOTAL_PAUSED ?
		       stats->pauses :
		       UNKNOWN;
}

struct label measure_label(double value, enum measure_unit unit)
{
	struct label label = { "-" };

	if (isnan(value))
		return label;
	if (unit == IN_NS)
		return duration_label((int64_t)MIN(value, 9e18));
	if (unit == IN_BYTES)
		return bytes_label(value);
	snprintf(label.text, sizeof(label.text), "%.*f%s",
		 unit == IN_COUNT ? 0 :
		 value < 10	  ? 2 :
				    value < 1000,
		 value, unit == IN_PERCENT ? "%" : "");
	return label;
}

/* If nothing had changed, each of the longest pauses would fall on one side or
 * the other in proportion to the time observed. */
static bool longest_has_changed(const struct match *match, int higher)
{
	const struct side *high = &match->sides[higher],
			  *low = &match->sides[!higher];
	double bar = (double)MAX(low->stats.max_ns, 0);
	double share = (double)high->observed_ns /
		       ((double)high->observed_ns + (double)low->observed_ns);
	const struct histogram *pauses = &high->stats.histogram;

	return pow(share, (double)histogram_count_from(
				  pauses, (int64_t)MIN(bar * (1 + LEAST_CHANGE),
						       9e18))) <=
		       USUAL_CHANCE ||
	       pow(share, (double)histogram_count_from(
				  pauses, (int64_t)MIN(bar * 2, 9e18))) <=
		       CHANCE_FOR_DOUBLE;
}

/* The pause whose rank is that many standard deviations from the p99's. */
static int64_t near_p99(const struct stats *stats, int deviations)
{
	double count = (double)(stats->histogram.count + stats->omitted);
	double rank = 0.99 * count + deviations * sqrt(count * 0.99 * 0.01) -
		      (double)stats->omitted;

	if (!stats->histogram.count)
		return 0;
	return histogram_at_rank(&stats->histogram,
				 (int64_t)MIN(MAX(ceil(rank), 1),
					      (double)stats->histogram.count));
}

static bool p99_has_changed(const struct match *match, int higher)
{
	const struct stats *high = &match->sides[higher].stats;

	return high->pauses >= PAUSES_FOR_P99 &&
	       near_p99(high, -DEVIATIONS) >
		       near_p99(&match->sides[!higher].stats, DEVIATIONS);
}

/* The standard deviation of the time paused, as a share of that time, if pauses
 * of these lengths come at random. A few long ones make it large. */
static double spread_of_total(const struct stats *stats)
{
	double squares = 0;

	VECTOR_FOREACH(bucket, &stats->histogram.buckets)
		squares += (double)bucket->count *
			   pow((double)bucket_lower_ns(bucket), 2);
	squares = MAX(squares, pow((double)MAX(stats->max_ns, 0), 2));
	if (stats->is_sampled)
		squares += (double)stats->total_ns * USUAL_TICK_NS;
	return stats->total_ns ? sqrt(squares) / (double)stats->total_ns : 0;
}

static double spread_of(const struct match *match, int side,
			enum measure measure)
{
	const struct side *of = &match->sides[side];
	double pauses = (double)measure_pauses(match, side, measure);
	/* A concurrent collector's CPU time comes in cycles that are much
	 * alike. */
	bool is_concurrent = of->cost.gc_cpu_ns / 2 > of->stats.total_ns;

	switch (measure) {
	case LONG_RATE:
	case PAUSE_RATE:
		return 1 / sqrt(MAX(pauses, 1));
	case GC_CPU_SHARE:
	case STALLED_SHARE:
	case TOTAL_GC_CPU:
		return is_concurrent ?
			       1 / sqrt((double)MAX(of->stats.collections, 1)) :
			       spread_of_total(&of->stats);
	case PAUSED_SHARE:
	case TOTAL_PAUSED:
		return spread_of_total(&of->stats);
	default:
		return 0;
	}
}

bool measure_has_changed(const struct match *match, enum measure measure)
{
	double before = measure_of(match, BEFORE, measure),
	       after = measure_of(match, AFTER, measure);
	double difference = fabs(after - before);
	int higher = after > before ? AFTER : BEFORE;

	if (isnan(difference) ||
	    difference <= LEAST_CHANGE * MAX(before, after))
		return false;
	if (measure == LONGEST)
		return longest_has_changed(match, higher);
	if (measure == P99)
		return p99_has_changed(match, higher);
	if (measure_defs[measure].unit == IN_BYTES)
		return difference >= LEAST_BYTES;
	return difference >=
	       DEVIATIONS * hypot(before * spread_of(match, BEFORE, measure),
				  after * spread_of(match, AFTER, measure));
}

bool match_is_of_a_job(const struct match *match)
{
	if (!match_is_whole(match))
		return false;
	for (int side = 0; side < SIDES; side++)
		VECTOR_FOREACH(member, &match->sides[side].pool->members)
			if (!(*member)->is_seen_from_start)
				return false;
	return true;
}
