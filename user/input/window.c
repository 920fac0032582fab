#include "input/window.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

/* Reads "14:02", "14:02:30" or "14:02:30.250", which must end the string. */
static bool parse_time_of_day(const char *string, int64_t *ns)
{
	struct tm parts = { 0 };
	const char *rest = strptime(string, "%H:%M", &parts);
	int64_t seconds_ns = 0;

	if (!rest ||
	    (*rest && (*rest != ':' ||
		       strspn(rest + 1, "0123456789.") != strlen(rest + 1) ||
		       !parse_duration(rest + 1, SECOND, &seconds_ns))))
		return false;
	*ns = parts.tm_hour * HOUR + parts.tm_min * MINUTE + seconds_ns;
	return seconds_ns < MINUTE;
}

/* That local time on that day, with daylight saving time on (1) or off (0).
 * Returns -1 if the zone has no such moment. */
static int64_t local_moment(struct tm day, int64_t time_of_day, int is_dst)
{
	int seconds = (int)(time_of_day / SECOND);
	struct tm parts = { .tm_year = day.tm_year,
			    .tm_mon = day.tm_mon,
			    .tm_mday = day.tm_mday,
			    .tm_hour = seconds / 3600,
			    .tm_min = seconds / 60 % 60,
			    .tm_sec = seconds % 60,
			    .tm_isdst = is_dst };
	time_t moment = mktime(&parts);

	if (moment < 0 || moment > INT64_MAX / SECOND - 1 ||
	    parts.tm_isdst != is_dst || parts.tm_mday != day.tm_mday)
		return -1;
	return moment * SECOND + time_of_day % SECOND;
}

/* A time that comes twice as the clocks go back is refused. */
static bool parse_local(const char *string, int64_t *ns)
{
	struct tm day = { 0 };
	const char *rest = strptime(string, "%Y-%m-%d", &day);
	int64_t time_of_day = 0, winter, summer;

	if (!rest || (*rest && (!strchr("T ", *rest) ||
				!parse_time_of_day(rest + 1, &time_of_day))))
		return false;
	winter = local_moment(day, time_of_day, 0);
	summer = local_moment(day, time_of_day, 1);
	*ns = MAX(winter, summer);
	return (winter < 0) != (summer < 0);
}

bool when_parse(const char *string, struct when *when)
{
	when->given = string;
	when->kind = WHEN_MOMENT;
	if (parse_timestamp(string, &when->ns) ||
	    parse_local(string, &when->ns))
		return true;
	when->kind = *string == '-' ? WHEN_BEFORE_END : WHEN_TIME_OF_DAY;
	return *string == '-' ? parse_duration(string + 1, SECOND, &when->ns) :
				parse_time_of_day(string, &when->ns);
}

bool when_needs_span(const struct when *when)
{
	return when->kind == WHEN_TIME_OF_DAY || when->kind == WHEN_BEFORE_END;
}

static int64_t distance_to(struct window span, int64_t moment)
{
	return MAX(MAX(span.since - moment, moment - span.until), 0);
}

/* Takes the day on which the span holds that time, or else comes nearest to it.
 * Steps of half a day cannot skip a short one, and four days settle it. */
static int resolve_time_of_day(const struct when *when, struct window span,
			       int64_t *moment, struct problem *problem)
{
	int64_t best = -1;

	for (int64_t step = -2; step <= 6; step++) {
		time_t second = (span.since + step * DAY / 2) / SECOND;
		struct tm day;

		localtime_r(&second, &day);
		for (int is_dst = 0; is_dst < 2; is_dst++) {
			int64_t found = local_moment(day, when->ns, is_dst);

			if (found < 0 || found == best)
				continue;
			if (best >= 0 && !distance_to(span, found) &&
			    !distance_to(span, best))
				return FAIL(
					problem,
					"the input covers %s more than once; "
					"give the date too, as in '2026-03-01 "
					"14:02', or a time with its zone",
					when->given);
			if (best < 0 ||
			    distance_to(span, found) < distance_to(span, best))
				best = found;
		}
	}
	*moment = best;
	return 0;
}

int when_resolve(const struct when *when, struct window span, int64_t *moment,
		 struct problem *problem)
{
	if (when->kind == WHEN_TIME_OF_DAY)
		return resolve_time_of_day(when, span, moment, problem);
	if (when->kind == WHEN_BEFORE_END)
		*moment = span.until - when->ns;
	else if (when->kind == WHEN_MOMENT)
		*moment = when->ns;
	return 0;
}
