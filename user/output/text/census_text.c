#include "output/text/census_text.h"

#include <inttypes.h>
#include <sys/param.h>

#include "output/rows/json.h"

#define ROWS_SHOWN 20
#define ROWS_WITH_HOLDERS 5
/* A further path is shown if it leads to a tenth of a type's objects. */
#define SHARE_WORTH_A_PATH 10
#define COMMAND_COLUMNS 40

static void add_paragraph(struct text *text, const struct terminal *terminal,
			  struct text *words)
{
	text_add_char(text, ' ');
	terminal_add_wrapped(text, terminal, 1, text_string(words));
	text_clear(words);
}

static struct label size_change_label(int64_t bytes)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s%.20s",
		 bytes < 0 ? "-" : "+", size_label(llabs(bytes)).text);
	return label;
}

static void add_answer(struct text *words, const struct census *census)
{
	const struct census_row *first = census->rows.items[0];
	struct census_row total = census_total(census);

	text_addf(words, "%" PRId64 " objects take %s. ", total.objects,
		  size_label(total.bytes).text);
	if (!census->compared_over_ns)
		text_addf(words, "The largest type is %s, with %.0f%% of that.",
			  first->type, percent_of(first->bytes, total.bytes));
	else if (first->bytes_change <= 0)
		text_addf(words, "No type grew in %s.",
			  duration_label(census->compared_over_ns).text);
	else
		text_addf(words,
			  "In %s, %s grew the most: by %" PRId64
			  " objects and %s. The heap changed by %s.",
			  duration_label(census->compared_over_ns).text,
			  first->type, first->objects_change,
			  size_label(first->bytes_change).text,
			  size_change_label(total.bytes_change).text);
}

static int add_headings(struct text *text, const struct terminal *terminal,
			const struct census *census, bool shows_frozen)
{
	struct text line = { 0 };
	int used;

	if (census->compared_over_ns)
		text_addf(&line, " %9s %9s", "+OBJECTS", "+BYTES");
	text_addf(&line, " %9s %9s", "OBJECTS", "BYTES");
	if (census->has_ages)
		text_addf(&line, " %9s", "OLD");
	if (shows_frozen)
		text_addf(&line, " %9s", "FROZEN");
	used = (int)line.length + 2;
	terminal_add_bold(text, terminal, "%s  TYPE", text_string(&line));
	text_add_char(text, '\n');
	text_free(&line);
	return used;
}

static void add_figures(struct text *text, const struct census *census,
			const struct census_row *row, bool shows_frozen)
{
	if (census->compared_over_ns)
		text_addf(text, " %+9" PRId64 " %9s", row->objects_change,
			  size_change_label(row->bytes_change).text);
	text_addf(text, " %9" PRId64 " %9s", row->objects,
		  size_label(row->bytes).text);
	if (census->has_ages)
		text_addf(text, " %9" PRId64, census_row_old(row));
	if (shows_frozen)
		text_addf(text, " %9" PRId64, row->frozen);
	text_add(text, "  ");
}

static size_t rows_to_show(const struct census *census, size_t most)
{
	size_t count = 0;

	while (count < MIN(most, census->rows.count) &&
	       (!census->compared_over_ns ||
		census->rows.items[count]->bytes_change > 0))
		count++;
	return count;
}

static void add_table(struct text *text, const struct terminal *terminal,
		      const struct census *census)
{
	bool shows_frozen = census->has_frozen && census_total(census).frozen;
	size_t shown = rows_to_show(census, ROWS_SHOWN);
	size_t others = census->rows.count - shown;
	int used;

	if (!shown)
		return;
	used = add_headings(text, terminal, census, shows_frozen);
	for (size_t i = 0; i < shown; i++) {
		add_figures(text, census, census->rows.items[i], shows_frozen);
		text_add_fitted(text, census->rows.items[i]->type,
				MAX(terminal->columns - used, COMMAND_COLUMNS));
		text_add_char(text, '\n');
	}
	if (others)
		text_addf(text, "  --json lists the other %zu type%s.\n",
			  others, plural(others));
}

static void add_holder(struct text *text, const struct terminal *terminal,
		       int64_t objects, const char *path)
{
	size_t before = text->length;

	text_addf(text, " %9" PRId64 " ", objects);
	terminal_add_wrapped(text, terminal, (int)(text->length - before),
			     path);
}

static void add_holders(struct text *text, const struct terminal *terminal,
			const struct census_row *row)
{
	text_add(text, "  Who holds ");
	text_add_escaped(text, row->type);
	text_add(text, ":\n");
	for (size_t i = 0; i < HOLDERS_KEPT && row->holders[i].path; i++)
		if (!i || row->holders[i].objects * SHARE_WORTH_A_PATH >=
				  row->objects)
			add_holder(text, terminal, row->holders[i].objects,
				   row->holders[i].path);
	if (row->unreached * SHARE_WORTH_A_PATH >= row->objects)
		add_holder(text, terminal, row->unreached,
			   "no module: running code, C code, or garbage");
}

static void add_notes(struct text *words, const struct census *census)
{
	text_add(words, census->scope);
	if (census->ages_kept_changing)
		text_add(words, " Their ages are left out, since the "
				"collector's lists kept changing.");
	if (census->swapped_bytes)
		text_addf(words,
			  " %s of memory is swapped out, and any objects there "
			  "are missing.",
			  size_label(census->swapped_bytes).text);
}

void census_add_text(struct text *text, const struct terminal *terminal,
		     const struct census *census)
{
	struct text words = { 0 };

	text_addf(text, "%u ", census->pid);
	terminal_add_command(text, census->command, census->runtime, NULL,
			     COMMAND_COLUMNS);
	text_addf(text, " (%s ", census->runtime);
	text_add_escaped(text, census->version);
	text_addf(text, "), %s resident\n",
		  size_label(census->scanned_bytes).text);
	if (census->rows.count) {
		add_answer(&words, census);
		add_paragraph(text, terminal, &words);
	}
	add_table(text, terminal, census);
	for (size_t i = 0;
	     census->has_holders && i < rows_to_show(census, ROWS_WITH_HOLDERS);
	     i++)
		add_holders(text, terminal, census->rows.items[i]);
	add_notes(&words, census);
	add_paragraph(text, terminal, &words);
	text_free(&words);
}

static json_t *count_if(bool is_known, int64_t count)
{
	return is_known ? json_integer(count) : json_null();
}

static void set_holders(json_t *object, const struct census_row *row)
{
	json_t *paths = json_array(), *counts = json_array();

	for (size_t i = 0; i < HOLDERS_KEPT && row->holders[i].path; i++) {
		json_array_append_new(paths, json_words(row->holders[i].path));
		json_array_append_new(counts,
				      json_integer(row->holders[i].objects));
	}
	json_object_set_new(object, "held_by", paths);
	json_object_set_new(object, "held_objects", counts);
	json_object_set_new(object, "unreached", json_integer(row->unreached));
}

static json_t *json_of_row(const struct census *census,
			   const struct census_row *row)
{
	json_t *object = json_pack(
		"{so sI sI so so so}", "type", json_words(row->type), "objects",
		(json_int_t)row->objects, "bytes", (json_int_t)row->bytes,
		"young", count_if(census->has_ages, row->young), "old",
		count_if(census->has_ages, census_row_old(row)), "frozen",
		count_if(census->has_frozen, row->frozen));

	if (census->compared_over_ns) {
		json_object_set_new(object, "objects_change",
				    json_integer(row->objects_change));
		json_object_set_new(object, "bytes_change",
				    json_integer(row->bytes_change));
	}
	if (census->has_holders)
		set_holders(object, row);
	return object;
}

static json_t *json_of_census(const struct census *census)
{
	json_t *types = json_array();

	VECTOR_FOREACH(row, &census->rows)
		json_array_append_new(types, json_of_row(census, *row));
	return json_pack("{sI ss so so sI sI so}", "pid",
			 (json_int_t)census->pid, "runtime", census->runtime,
			 "version", json_words(census->version), "command",
			 json_words(census->command), "resident_bytes",
			 (json_int_t)census->scanned_bytes, "swapped_bytes",
			 (json_int_t)census->swapped_bytes, "types", types);
}

void censuses_add_json(struct text *text, const struct census *censuses,
		       size_t count)
{
	json_t *processes = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(processes, json_of_census(&censuses[i]));
	json_add_line(text, json_pack("{so}", "processes", processes));
}
