#include "base/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* How far a time namespace has moved each clock from those that BPF reads. */
static int64_t monotonic_shift, boottime_shift;

/* /proc gives the offsets of a process's children, which can differ from its
 * own until it forks. */
static bool children_share_our_clocks(void)
{
	struct stat own, children;

	return !stat("/proc/self/ns/time", &own) &&
	       !stat("/proc/self/ns/time_for_children", &children) &&
	       own.st_ino == children.st_ino;
}

/* Each line has a clock's name, seconds and nanoseconds. */
static int64_t shift_in(const char *offsets, const char *name)
{
	const char *line = strstr(offsets, name);
	int64_t seconds;
	char *rest;

	if (!line)
		return 0;
	seconds = strtoll(line + strlen(name), &rest, 10);
	return seconds * SECOND + strtoll(rest, NULL, 10);
}

static void read_shifts(void)
{
	FILE *file = children_share_our_clocks() ?
			     fopen("/proc/self/timens_offsets", "re") :
			     NULL;
	char offsets[256];

	if (!file)
		return;
	offsets[fread(offsets, 1, sizeof(offsets) - 1, file)] = '\0';
	fclose(file);
	monotonic_shift = shift_in(offsets, "monotonic");
	boottime_shift = shift_in(offsets, "boottime");
}

static int64_t shift_of(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_shifts);
	if (clock == CLOCK_MONOTONIC)
		return monotonic_shift;
	return clock == CLOCK_BOOTTIME ? boottime_shift : 0;
}

int64_t clock_read(clockid_t clock)
{
	int64_t shift = shift_of(clock);
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec - shift;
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

/* Writes the number so that it ends there, over the zeroes that pad it. */
static void put_digits(char *last, int64_t number)
{
	for (; number > 0; number /= 10)
		*last-- = (char)('0' + number % 10);
}

/* Every row has one or two of these, and strftime would cost more than the
 * rest of the row. */
void text_add_timestamp(struct text *text, int64_t wall_ns)
{
	char stamp[] = "0000-00-00T00:00:00.000000Z";
	time_t second = wall_ns / SECOND;
	struct tm parts;

	gmtime_r(&second, &parts);
	put_digits(stamp + 3, parts.tm_year + 1900);
	put_digits(stamp + 6, parts.tm_mon + 1);
	put_digits(stamp + 9, parts.tm_mday);
	put_digits(stamp + 12, parts.tm_hour);
	put_digits(stamp + 15, parts.tm_min);
	put_digits(stamp + 18, parts.tm_sec);
	put_digits(stamp + 25, wall_ns % SECOND / MICROSECOND);
	text_add_bytes(text, stamp, sizeof(stamp) - 1);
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

struct label zone_label(int64_t wall_ns)
{
	time_t second = wall_ns / SECOND;
	struct label label = { "" };
	struct tm parts;

	if (localtime_r(&second, &parts))
		strftime(label.text, sizeof(label.text), "%Z", &parts);
	return label;
}

struct label time_with_zone_label(int64_t wall_ns, int decimals)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%.15s %.15s",
		 time_of_day_label(wall_ns, decimals).text,
		 zone_label(wall_ns).text);
	return label;
}

/* Reads "Z" or an offset such as "+01:00", which must end the string. */
static bool parse_zone(const char *string, int64_t *offset_ns)
{
	struct tm zone = { 0 };
	const char *rest = strptime(string, *string == 'z' ? "z" : "%z", &zone);

	*offset_ns = zone.tm_gmtoff * SECOND;
	return *string != ' ' && rest && !*rest && llabs(*offset_ns) < DAY;
}

bool parse_timestamp(const char *string, int64_t *wall_ns)
{
	const int first_year = 1970 - 1900, last_year = 2199 - 1900;
	int64_t fraction = 0, unit = SECOND, zone_ns;
	struct tm parts = { 0 };
	const char *rest = strptime(string,
				    strchr(string, 'T') ? "%Y-%m-%dT%H:%M:%S" :
							  "%Y-%m-%d %H:%M:%S",
				    &parts);

	/* strptime would also take fields that have too few digits. */
	if (!rest || (size_t)(rest - string) != strlen("YYYY-MM-DD HH:MM:SS") ||
	    parts.tm_year < first_year || parts.tm_year > last_year)
		return false;
	if (*rest == '.')
		while (*++rest >= '0' && *rest <= '9')
			fraction += (*rest - '0') * (unit /= 10);
	if (!parse_zone(rest, &zone_ns))
		return false;
	*wall_ns = timegm(&parts) * SECOND + fraction - zone_ns;
	return *wall_ns >= 0;
}
