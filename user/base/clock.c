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

/* timegm takes longer than all the rest of a row. Years begin in March here,
 * which puts the leap day last. */
int64_t time_of_date(int year, int month, int day)
{
	const int days_before_1970 = 719468;
	int years = year - (month < 3), months = (month + 9) % 12;
	int days = 365 * years + years / 4 - years / 100 + years / 400 +
		   (153 * months + 2) / 5 + day - 1;

	return (days - days_before_1970) * DAY;
}

/* Takes so many digits, and then one of the separators if any are given. */
static bool take_field(const char **at, int digits, const char *separators,
		       int most, int *value)
{
	for (*value = 0; digits--; (*at)++) {
		if (**at < '0' || **at > '9')
			return false;
		*value = 10 * *value + (**at - '0');
	}
	if (separators && **at != separators[0] && **at != separators[1])
		return false;
	*at += separators != NULL;
	return *value <= most;
}

static bool take_zone(const char *at, int64_t *offset_ns)
{
	int sign = *at == '-' ? -1 : 1, hours, minutes = 0;

	*offset_ns = 0;
	if (*at != '+' && *at != '-')
		return (*at == 'Z' || *at == 'z') && !at[1];
	at++;
	if (!take_field(&at, 2, NULL, 23, &hours))
		return false;
	at += *at == ':';
	if (*at && !take_field(&at, 2, NULL, 59, &minutes))
		return false;
	*offset_ns = SECOND * sign * 60 * (60 * hours + minutes);
	return !*at;
}

bool parse_timestamp(const char *string, int64_t *wall_ns)
{
	int year, month, day, hour, minute, second;
	int64_t fraction = 0, unit = SECOND, zone_ns;

	if (!take_field(&string, 4, "--", 2199, &year) || year < 1970 ||
	    !take_field(&string, 2, "--", 12, &month) || !month ||
	    !take_field(&string, 2, "T ", 31, &day) || !day ||
	    !take_field(&string, 2, "::", 23, &hour) ||
	    !take_field(&string, 2, "::", 59, &minute) ||
	    !take_field(&string, 2, NULL, 60, &second))
		return false;
	if (*string == '.')
		while (*++string >= '0' && *string <= '9')
			fraction += (*string - '0') * (unit /= 10);
	if (!take_zone(string, &zone_ns))
		return false;
	*wall_ns = time_of_date(year, month, day) +
		   ((hour * 60 + minute) * 60 + second) * SECOND + fraction -
		   zone_ns;
	return *wall_ns >= 0;
}
