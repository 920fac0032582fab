#include "output/report/html/time_axis.h"

#include <math.h>
#include <time.h>

#define MAX_TIME_TICKS 7

double time_axis_percent(const struct time_axis *axis, int64_t time)
{
	double share = (double)(time - axis->start) / (double)axis->span;

	return 1 + 98 * fmin(fmax(share, 0), 1);
}

static int64_t time_step(int64_t span)
{
	static const int64_t units[] = { MILLISECOND, 10 * MILLISECOND,
					 100 * MILLISECOND };
	static const int64_t steps[] = {
		SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 30 * SECOND,
		MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE,
		HOUR,	2 * HOUR,   6 * HOUR,	12 * HOUR,
	};
	int64_t least = span / MAX_TIME_TICKS;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (5 * units[i] > least)
			return units[i] * (units[i] > least	? 1 :
					   2 * units[i] > least ? 2 :
								  5);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i] > least)
			return steps[i];
	return (least / DAY + 1) * DAY;
}

static struct tm calendar_parts(const struct time_axis *axis, int64_t time)
{
	time_t seconds = time / SECOND;
	struct tm parts = { 0 };

	if (axis->has_written_times)
		gmtime_r(&seconds, &parts);
	else
		localtime_r(&seconds, &parts);
	return parts;
}

static void write_tick_time(FILE *out, const struct time_axis *axis,
			    int64_t time, int64_t step)
{
	struct tm parts = calendar_parts(axis, time);
	bool is_midnight = !parts.tm_hour && !parts.tm_min;
	char words[32];

	if (step >= DAY || (step >= HOUR && is_midnight))
		strftime(words, sizeof(words), "%b %d", &parts);
	else
		strftime(words, sizeof(words), step >= MINUTE ? "%R" : "%T",
			 &parts);
	fputs(words, out);
	if (step < SECOND)
		fprintf(out, ".%03d", (int)(time % SECOND / MILLISECOND));
}

void time_axis_draw(FILE *out, const struct time_axis *axis, int height)
{
	int64_t step = time_step(axis->span);
	int64_t zone = calendar_parts(axis, axis->start).tm_gmtoff * SECOND;
	int64_t first = (2 * step - axis->start % step - zone % step) % step;

	for (int64_t i = 0;
	     first <= axis->span && i <= (axis->span - first) / step; i++) {
		int64_t time = axis->start + first + i * step;
		double x = time_axis_percent(axis, time);

		fprintf(out,
			"<line class=grid x1='%.2f%%' x2='%.2f%%' y2='%d' />"
			"<text class='time%s%s' x='%.2f%%' y='%d'>",
			x, x, height + 4, i % 2 ? " spare" : "",
			x > 94 ? " last" : "", x, height + 19);
		write_tick_time(out, axis, time, step);
		fputs("</text>", out);
	}
}
