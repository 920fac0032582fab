/* Clocks in nanoseconds, and moments as text. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"

/* As the host has it, even if gctrace is in a time namespace. */
int64_t clock_read(clockid_t clock);
/* The clock that BPF programs read. It is never stepped. */
int64_t clock_monotonic(void);
/* What to add to a reading of that clock to get the time since 1970. */
int64_t clock_wall_offset(clockid_t clock);

struct timeval timeval_of(int64_t ns);
struct timespec timespec_of(int64_t ns);
void sleep_for(int64_t ns);

/* RFC 3339 in UTC, with microseconds. */
void text_add_timestamp(struct text *text, int64_t wall_ns);
/* RFC 3339 in any zone, also with a space for the T, from 1970 to 2199. */
bool parse_timestamp(const char *string, int64_t *wall_ns);
/* The local zone's name at that moment, such as "UTC" or "CEST". */
struct label zone_label(int64_t wall_ns);
/* The local time of day, with 0, 3 or 6 decimals. */
struct label time_of_day_label(int64_t wall_ns, int decimals);
struct label time_with_zone_label(int64_t wall_ns, int decimals);
