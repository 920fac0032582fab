/* ArkCompiler's GC log, in the four layouts that its releases have had:
 *
 *   A  CAUSE DATE NAME freed OBJECTS, ..., USED/LIMIT, paused T total T
 *   B  the same, but it begins [SEQ] [TYPE (CAUSE)]
 *   C  as B, but it ends: phase: PHASE paused: T ... total: T
 *   D  as C, but only sizes are freed, without counts
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "input/readers.h"
#include "model/cost.h"

#define MAX_PHASES 8
#define LONGEST_TIME (366 * DAY)
/* A log has no year. This one has a 29 February. */
#define FIRST_YEAR 1972
#define LAST_YEAR 2196

struct entry {
	int64_t tid;
	char type[16];
	char cause[32];
	int month, day;
	int64_t time_of_day;
	int64_t freed;
	int64_t heap_bytes;
	struct {
		char name[32];
		int64_t ns;
	} phases[MAX_PHASES];
	size_t phase_count;
};

struct unit {
	const char *name;
	int64_t size;
};

/* Each of these moves the cursor past what it takes, and any spaces before. */

static bool take(const char **at, const char *words)
{
	const char *start = *at + strspn(*at, " ");

	if (strncmp(start, words, strlen(words)) != 0)
		return false;
	*at = start + strlen(words);
	return true;
}

static bool take_word(const char **at, char *word, size_t size)
{
	size_t length = 0;

	take(at, "");
	while (length + 1 < size &&
	       (isalpha((unsigned char)**at) || **at == '_'))
		word[length++] = *(*at)++;
	word[length] = '\0';
	return length;
}

static bool take_number(const char **at, int64_t most, int64_t *value)
{
	const int most_digits = 15;
	int digits = 0;

	take(at, "");
	for (*value = 0; isdigit((unsigned char)**at) && digits < most_digits;
	     digits++)
		*value = 10 * *value + (*(*at)++ - '0');
	return digits && *value <= most;
}

/* A number with any decimals, and one of the units, which end in NULL. */
static bool take_amount(const char **at, const struct unit *units,
			int64_t *amount)
{
	double value, place = 1;
	int64_t whole;
	char name[8];

	if (!take_number(at, INT64_MAX, &whole))
		return false;
	value = (double)whole;
	if (**at == '.')
		while (isdigit((unsigned char)*++*at))
			value += (**at - '0') * (place /= 10);
	take_word(at, name, sizeof(name));
	while (units->name && strcmp(units->name, name) != 0)
		units++;
	value = value * (double)units->size + 0.5;
	if (!units->name || value > (double)LONGEST_TIME)
		return false;
	*amount = (int64_t)value;
	return true;
}

static bool take_time(const char **at, int64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },	       { "us", MICROSECOND },
		{ "ms", MILLISECOND }, { "s", SECOND },
		{ "m", MINUTE },       { "h", HOUR },
		{ "day", DAY },	       { NULL, 0 }
	};

	return take_amount(at, units, ns);
}

static bool take_size(const char **at, int64_t *bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },	     { "KB", KIB },	  { "MB", MIB },
		{ "GB", KIB * MIB }, { "TB", MIB * MIB }, { NULL, 0 }
	};

	return take_amount(at, units, bytes);
}

static bool take_heading(const char **at, struct entry *entry)
{
	int64_t sequence;

	if (!take(at, "["))
		return take_word(at, entry->cause, sizeof(entry->cause));
	return take_number(at, INT64_MAX, &sequence) && take(at, "]") &&
	       take(at, "[") &&
	       take_word(at, entry->type, sizeof(entry->type)) &&
	       take(at, "(") &&
	       take_word(at, entry->cause, sizeof(entry->cause)) &&
	       take(at, ")]");
}

static bool take_date(const char **at, struct entry *entry)
{
	static const char *const months[] = { "Jan", "Feb", "Mar", "Apr",
					      "May", "Jun", "Jul", "Aug",
					      "Sep", "Oct", "Nov", "Dec" };
	int64_t day, hour, minute, second, millisecond;

	for (int i = 0; i < (int)ARRAY_SIZE(months) && !entry->month; i++)
		if (take(at, months[i]))
			entry->month = i + 1;
	if (!entry->month || !take_number(at, 31, &day) || !day ||
	    !take_number(at, 23, &hour) || !take(at, ":") ||
	    !take_number(at, 59, &minute) || !take(at, ":") ||
	    !take_number(at, 60, &second) || !take(at, ".") ||
	    !take_number(at, 999, &millisecond))
		return false;
	entry->day = (int)day;
	entry->time_of_day = hour * HOUR + minute * MINUTE + second * SECOND +
			     millisecond * MILLISECOND;
	return true;
}

/* COUNT(SIZE), or SIZE alone. G1 can log no objects beside a real size, which
 * means that it did not count them. */
static bool take_freed(const char **at, int64_t *objects)
{
	const char *counted = *at;
	int64_t bytes;

	if (!take_number(&counted, INT64_MAX, objects) ||
	    !take(&counted, "(")) {
		*objects = UNKNOWN;
		return take_size(at, &bytes);
	}
	*at = counted;
	if (!take_size(at, &bytes))
		return false;
	if (bytes && !*objects)
		*objects = UNKNOWN;
	return take(at, ")");
}

static bool take_heap(const char **at, struct entry *entry)
{
	int64_t small, large, percent, limit;

	*at = strstr(*at, " freed ");
	if (!*at || !take(at, "freed") || !take_freed(at, &small) ||
	    !take(at, ",") || !take_freed(at, &large) ||
	    !take(at, "LOS objects,"))
		return false;
	entry->freed = small < 0 || large < 0 ? UNKNOWN : small + large;
	return take_number(at, INT64_MAX, &percent) && take(at, "% free,") &&
	       take_size(at, &entry->heap_bytes) && take(at, "/") &&
	       take_size(at, &limit) && take(at, ",");
}

static bool take_pauses(const char **at, struct entry *entry)
{
	int64_t total_ns;

	if (take(at, "paused")) {
		entry->phase_count = 1;
		memcpy(entry->phases[0].name, "COMMON_PAUSE",
		       sizeof("COMMON_PAUSE"));
		if (!take_time(at, &entry->phases[0].ns))
			return false;
	}
	while (entry->phase_count < MAX_PHASES && take(at, "phase:")) {
		size_t next = entry->phase_count++;

		if (!take_word(at, entry->phases[next].name,
			       sizeof(entry->phases[next].name)) ||
		    !take(at, "paused:") ||
		    !take_time(at, &entry->phases[next].ns))
			return false;
	}
	/* The total is no pause, but shows that the line is whole. */
	return entry->phase_count &&
	       (take(at, "total:") || take(at, "total")) &&
	       take_time(at, &total_ns);
}

/* What follows the host's or the device's prefix, or NULL. */
static const char *after_prefix(const char *line)
{
	const char *at = strstr(line, "I/gc:");

	if (at)
		return at + strlen("I/gc:");
	for (at = line; (at = strstr(at, "Ark gc"));) {
		at += strlen("Ark gc");
		if (take(&at, ":"))
			return at;
	}
	return NULL;
}

/* Detailed logging adds other lines that tell of what was freed. */
bool looks_like_ark_line(const char *line)
{
	const char *at = after_prefix(line);
	struct entry entry = { 0 };
	int64_t sequence;

	if (strstr(line, "LOS") && strstr(line, "objects,") &&
	    strstr(line, "freed"))
		return true;
	if (at && take(&at, "["))
		return take_number(&at, INT64_MAX, &sequence) && take(&at, "]");
	return at && take_heading(&at, &entry) && take_date(&at, &entry);
}

static bool parse_line(const char *line, struct entry *entry)
{
	const char *at = after_prefix(line), *thread = strstr(line, "[TID ");

	*entry = (struct entry){ .tid = UNKNOWN };
	if (thread)
		entry->tid =
			strtol(thread + strlen("[TID "), NULL, 16) & INT32_MAX;
	if (!at)
		at = line;
	return take_heading(&at, entry) && take_date(&at, entry) &&
	       take_heap(&at, entry) && take_pauses(&at, entry);
}

struct log_reader {
	struct lines *lines;
	struct process_index *index;
	struct problem *problem;
	struct saved_process *saved;
	int year, month;
	int64_t collections;
	int64_t first_unparsed;
};

/* A year has turned when the month falls far back. */
static int64_t time_of_entry(struct log_reader *reader,
			     const struct entry *entry)
{
	const int leap = 4, half_a_year = 6;

	if (entry->month + half_a_year < reader->month &&
	    reader->year < LAST_YEAR)
		reader->year++;
	reader->month = entry->month;
	while (entry->month == 2 && entry->day == 29 && reader->year % leap)
		reader->year++;
	return timegm(&(struct tm){ .tm_year = reader->year - 1900,
				    .tm_mon = entry->month - 1,
				    .tm_mday = entry->day }) *
		       SECOND +
	       entry->time_of_day;
}

static struct saved_process *process_of_log(struct log_reader *reader,
					    int64_t time)
{
	struct process_index *index = reader->index;
	/* A log is a process of its own, so it gets a start of its own. */
	struct identity identity = { UNKNOWN, (int64_t)index->source,
				     names_keep(index->report->names, "ark"),
				     NULL };
	struct process described = { .pid = UNKNOWN,
				     .runtime = identity.runtime,
				     .command = (char *)reader->lines->name };
	struct saved_process *saved =
		identity.runtime ?
			process_index_find(index, &identity, &described,
					   SOURCE_LOG, time, reader->problem) :
			NULL;

	if (!saved || !saved->process)
		return saved;
	saved->process->is_seen_from_start = false;
	attribute_set(&saved->process->attributes, ATTRIBUTE_WORKLOAD,
		      reader->lines->name);
	saved->process->started = UNKNOWN;
	saved->process->has_written_times = true;
	string_replace(&saved->process->command, reader->lines->name);
	return saved;
}

/* A young collection leaves the old generation's garbage where it is. */
static int add_level(struct log_reader *reader, const struct entry *entry,
		     int64_t time)
{
	struct counter level = { &counter_heap_bytes, entry->heap_bytes };
	struct gc_event sample = gc_event_new(EVENT_SAMPLE, NULL, time, time);

	if (!reader->saved || !*entry->type || !strcmp(entry->type, "young"))
		return 0;
	sample.counters = &level;
	sample.counter_count = 1;
	return process_index_add_event(reader->index, reader->saved, &sample,
				       reader->problem);
}

static int add_entry(struct log_reader *reader, struct entry *entry)
{
	struct names_pool *names = reader->index->report->names;
	int64_t time = time_of_entry(reader, entry);
	struct gc_event event = gc_event_new(EVENT_PAUSE, NULL, time, time);

	for (char *letter = entry->type; *letter; letter++)
		*letter = (char)tolower(*letter);
	if (!reader->saved)
		reader->saved = process_of_log(reader, time);
	event.tid = entry->tid;
	event.generation = *entry->type ? names_keep(names, entry->type) : NULL;
	event.cause = names_keep(names, entry->cause);
	event.collection = ++reader->collections;
	event.collections = event.pauses = 1;
	event.collected = entry->freed;
	event.heap_bytes = entry->heap_bytes;
	for (size_t i = 0; i < entry->phase_count; i++) {
		/* The common pause has it already. */
		if (!strcmp(entry->phases[i].name, "INITIAL_MARK_PAUSE"))
			continue;
		event.phase = names_keep(names, entry->phases[i].name);
		event.total_ns = event.max_ns = entry->phases[i].ns;
		if (!reader->saved || !event.phase || !event.cause ||
		    process_index_add_event(reader->index, reader->saved,
					    &event, reader->problem))
			return FAIL_AT(
				reader->lines, reader->problem,
				"the log has more names or more time than any "
				"real one; use it as the runtime wrote it");
		event.time = event.clock += event.total_ns;
		event.collections = 0;
		event.collected = UNKNOWN;
	}
	return add_level(reader, entry, event.time);
}

static int read_line(struct log_reader *reader)
{
	struct source *source = process_index_source(reader->index);
	struct entry entry;

	if (!looks_like_ark_line(reader->lines->text))
		return 0;
	if (!parse_line(reader->lines->text, &entry)) {
		if (!source->unparsed++)
			reader->first_unparsed = reader->lines->number;
		return 0;
	}
	source->rows++;
	return add_entry(reader, &entry);
}

int read_ark_log(struct lines *lines, struct process_index *index,
		 struct problem *problem)
{
	struct log_reader reader = { lines, index, problem,
				     .year = FIRST_YEAR };
	int64_t unparsed;
	int result;

	while (!(result = read_line(&reader)) &&
	       (result = lines_next(lines, problem)) > 0)
		continue;
	unparsed = process_index_source(index)->unparsed;
	if (result || !unparsed)
		return result;
	problem_set(problem,
		    "%s, line %" PRId64 ": it looks like a collection's line "
		    "but does not parse; %" PRId64 " such line%s left out",
		    lines->name, reader.first_unparsed, unparsed,
		    unparsed == 1 ? " is" : "s are");
	if (!process_index_source(index)->rows)
		return -1;
	log_line("%s", problem->text);
	return 0;
}
