#include "base/clock.h"

#include <stdio.h>
#include <string.h>

int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t clock_monotonic(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* The best of a few tries, because any one may be interrupted. */
int64_t clock_wall_offset(clockid_t clock)
{
	int64_t narrowest = INT64_MAX, offset = 0;

	for (int try = 0; try < 3; try++) {
		int64_t before = clock_read(clock);
		int64_t wall = clock_read(CLOCK_REALTIME);
		int64_t width = clock_read(clock) - before;

		if (width < narrowest) {
			narrowest = width;
			offset = wall - before - width / 2;
		}
	}
	return offset;
}

struct timeval timeval_of(int64_t ns)
{
	return (struct timeval){ ns / SECOND, ns % SECOND / MICROSECOND };
}

struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

void sleep_for(int64_t ns)
{
	struct timespec length = timespec_of(ns);

	nanosleep(&length, NULL);
}

static void add_fraction(struct text *text, int64_t wall_ns)
{
	char fraction[] = ".000000Z";
	int64_t rest = wall_ns % SECOND / MICROSECOND;

	for (int digit = 6; rest > 0; digit--, rest /= 10)
		fraction[digit] = (char)('0' + rest % 10);
	text_add(text, fraction);
}

void text_add_timestamp(struct text *text, int64_t wall_ns)
{
	/* Up to 200,000 rows share each second. */
	static _Thread_local time_t cached_second = -1;
	static _Thread_local char cached[32];
	time_t second = wall_ns / SECOND;

	if (second != cached_second) {
		struct tm parts;

		gmtime_r(&second, &parts);
		strftime(cached, sizeof(cached), "%Y-%m-%dT%H:%M:%S", &parts);
		cached_second = second;
	}
	text_add(text, cached);
	add_fraction(text, wall_ns);
}

struct label time_of_day_label(int64_t wall_ns, int decimals)
{
	time_t second = wall_ns / SECOND;
	struct label label;
	struct tm parts;

	localtime_r(&second, &parts);
	snprintf(label.text, sizeof(label.text), "%02d:%02d:%02d.%06d",
		 parts.tm_hour, parts.tm_min, parts.tm_sec,
		 (int)(wall_ns % SECOND / MICROSECOND));
	label.text[strlen("HH:MM:SS") + (decimals ? 1 + decimals : 0)] = '\0';
	return label;
}
