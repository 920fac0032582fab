#include "base/units.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

struct unit {
	const char *name;
	int64_t scale;
};

/* Over thirty years, yet far enough from overflow to be added to a clock. */
#define LARGEST_QUANTITY 1e18

/* Returns what follows the number. strtod alone would take "nan" and "-1". */
static const char *parse_number(const char *string, double *number)
{
	size_t length = strspn(string, "0123456789.");
	char *end;

	*number = strtod(string, &end);
	return length && end == string + length ? end : NULL;
}

static bool parse_quantity(const char *string, const struct unit *units,
			   int (*compare)(const char *, const char *),
			   int64_t *result)
{
	double number;
	const char *suffix = parse_number(string, &number);

	for (; suffix && units->name; units++) {
		double scaled = number * (double)units->scale + 0.5;

		if (!compare(suffix, units->name) &&
		    scaled < LARGEST_QUANTITY) {
			*result = (int64_t)scaled;
			return true;
		}
	}
	return false;
}

bool parse_duration(const char *string, int64_t bare_unit, int64_t *ns)
{
	const struct unit units[] = {
		{ "", bare_unit },
		{ "ns", 1 },
		{ "us", MICROSECOND },
		{ "\u00b5s", MICROSECOND },
		{ "ms", MILLISECOND },
		{ "s", SECOND },
		{ "m", MINUTE },
		{ "h", HOUR },
		{ 0 },
	};

	return parse_quantity(string, units, strcmp, ns);
}

bool parse_size(const char *string, int64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	     { "b", 1 },	   { "k", KIB },
		{ "kb", KIB },	     { "kib", KIB },	   { "m", MIB },
		{ "mb", MIB },	     { "mib", MIB },	   { "g", KIB * MIB },
		{ "gb", KIB * MIB }, { "gib", KIB * MIB }, { 0 },
	};

	return parse_quantity(string, units, strcasecmp, bytes);
}

struct label duration_label(int64_t ns)
{
	/* Each limit is where rounding would need one more digit. */
	static const struct {
		double below;
		struct unit unit;
		int decimals;
	} forms[] = {
		{ 999.5, { "ns", 1 }, 0 },
		{ 9.95e3, { "us", MICROSECOND }, 1 },
		{ 999.5e3, { "us", MICROSECOND }, 0 },
		{ 9.95e6, { "ms", MILLISECOND }, 1 },
		{ 999.5e6, { "ms", MILLISECOND }, 0 },
		{ 9.995e9, { "s", SECOND }, 2 },
		{ 599.95e9, { "s", SECOND }, 1 },
		{ 599.95e9 * 60, { "m", MINUTE }, 1 },
		{ 999.95e9 * 3600, { "h", HOUR }, 1 },
		{ 1e19, { "d", DAY }, 0 },
	};
	struct label label = { "" };
	size_t form = 0;

	if (ns < 0)
		return label;
	while ((double)ns >= forms[form].below)
		form++;
	snprintf(label.text, sizeof(label.text), "%.*f%s", forms[form].decimals,
		 (double)ns / (double)forms[form].unit.scale,
		 forms[form].unit.name);
	return label;
}

struct label bytes_label(double bytes)
{
	static const char *const units[] = { "B",   "KiB", "MiB", "GiB",
					     "TiB", "PiB", "EiB" };
	struct label label = { "" };
	size_t unit = 0;

	if (bytes < 0)
		return label;
	for (; bytes >= 1023.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= KIB;
	snprintf(label.text, sizeof(label.text), "%.*f %s",
		 unit && bytes < 9.95, bytes, units[unit]);
	return label;
}

struct label size_label(int64_t bytes)
{
	return bytes_label((double)bytes);
}
