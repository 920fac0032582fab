/* Durations and sizes as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

/* "250us", "1.5s", "2m" in nanoseconds. A bare number counts bare_unit. */
bool parse_duration(const char *string, int64_t bare_unit, int64_t *ns);
/* "4096", "64k", "4MiB" in bytes. */
bool parse_size(const char *string, int64_t *bytes);

/* A short string returned by value, so that it can be a printf argument. */
struct label {
	char text[32];
};

/* At most six columns: "61us", "1.4ms", "5.66s". Empty if ns is negative. */
struct label duration_label(int64_t ns);
/* "512 B", "9.4 MiB", "180 MiB". Empty if it is negative. */
struct label size_label(int64_t bytes);
struct label bytes_label(double bytes);
