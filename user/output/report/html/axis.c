#include "output/report/html/axis.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

/* The series 1, 2, 5, 10, 20... */
static double round_number(int index)
{
	static const double firsts[] = { 1, 2, 5 };
	double number = firsts[index % 3];

	for (; index >= 3; index -= 3)
		number *= 10;
	return number;
}

static int first_index_from(double value)
{
	int index = 0;

	while (round_number(index) < value)
		index++;
	return index;
}

struct axis logarithmic_axis(double least, double most, int room)
{
	struct axis axis = { .is_logarithmic = true };
	int low = first_index_from(least), high = first_index_from(most);
	int stride;

	if (low)
		low--;
	if (high < low + 2)
		high = low + 2;
	/* Every round number, or powers of ten, or only some of those. */
	stride = high - low < room ? 1 : 3 * ((high - low) / (3 * room) + 1);
	axis.low = round_number(low);
	axis.high = round_number(high);
	for (int index = low; index <= high; index++)
		if (index % stride == 0)
			axis.ticks[axis.tick_count++] = round_number(index);
	return axis;
}

struct axis axis_from_zero(double most)
{
	double step = round_number(first_index_from(most / 5));
	struct axis axis = { .tick_count = 1 };

	do {
		axis.high += step;
		axis.ticks[axis.tick_count++] = axis.high;
	} while (axis.high < most);
	return axis;
}

double axis_percent(const struct axis *axis, double value)
{
	if (value <= axis->low)
		return 0;
	if (value >= axis->high)
		return 100;
	if (axis->is_logarithmic)
		return 100 * log(value / axis->low) /
		       log(axis->high / axis->low);
	return 100 * value / axis->high;
}

struct label round_duration_label(double ns)
{
	static const char *const units[] = { "ps", "ns", "us", "ms", "s" };
	double number = ns * 1000;
	struct label label;
	size_t unit = 0;

	for (; number > 999 && unit + 1 < ARRAY_SIZE(units); unit++)
		number /= 1000;
	snprintf(label.text, sizeof(label.text), "%.4g%s", number, units[unit]);
	return label;
}
