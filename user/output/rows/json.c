#include "output/rows/json.h"

#include "base/clock.h"

/* Frees the text, which must be valid UTF-8, as escaped text always is. */
static json_t *string_from(struct text *text)
{
	json_t *string = json_stringn_nocheck(text_string(text), text->length);

	text_free(text);
	return string;
}

json_t *json_words(const char *words)
{
	struct text escaped = { 0 };

	if (!words || !*words)
		return json_null();
	text_add_escaped(&escaped, words);
	return string_from(&escaped);
}

void json_set_attributes(json_t *object, const struct attributes *attributes)
{
	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		if (attribute_defs[i].is_saved)
			json_object_set_new(object, attribute_defs[i].name,
					    json_words(attributes->values[i]));
}

json_t *json_count(int64_t count)
{
	return count < 0 ? json_null() : json_integer(count);
}

json_t *json_moment(int64_t time)
{
	struct text text = { 0 };

	if (time < 0)
		return json_null();
	text_add_timestamp(&text, time);
	return string_from(&text);
}

json_t *json_process_moment(const struct process *process, int64_t time)
{
	if (time != UNKNOWN && process->has_written_times)
		return json_string(process_time_label(process, time).text);
	return json_moment(time);
}

json_t *json_counters(const struct counter *counters, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		json_object_set_new(object, counters[i].def->name,
				    json_integer(counters[i].value));
	return object;
}

static json_t *array_of_frames(const struct cell *cell)
{
	json_t *array = json_array();

	for (size_t i = 0; i < cell->depth; i++)
		json_array_append_new(array, json_words(cell->frames[i]));
	return array;
}

static json_t *value_of(const struct cell *cell)
{
	struct text text = { 0 };

	switch (cell->kind) {
	case CELL_UNKNOWN:
		break;
	case CELL_NUMBER:
		return json_integer(cell->number);
	case CELL_TIME:
		return json_moment(cell->number);
	case CELL_NAME:
	case CELL_TEXT:
		return json_words(cell->text);
	case CELL_COUNTERS:
		return json_counters(cell->counters, cell->counter_count);
	case CELL_FRAMES:
		return array_of_frames(cell);
	case CELL_HISTOGRAM:
		histogram_describe(cell->histogram, &text);
		return string_from(&text);
	}
	return json_null();
}

static int add_piece(const char *piece, size_t length, void *text)
{
	text_add_bytes(text, piece, length);
	return 0;
}

void json_add_value(struct text *text, json_t *value, int digits)
{
	json_dump_callback(value, add_piece, text,
			   JSON_COMPACT | JSON_REAL_PRECISION(digits));
	json_decref(value);
}

void json_add_line(struct text *text, json_t *value)
{
	json_add_value(text, value, 10);
	text_add_char(text, '\n');
}

void json_add_row(struct text *text, const struct row *row)
{
	json_t *object = json_pack("{ss}", "type", row->type);

	for (size_t i = 0; i < row->layout->count; i++)
		json_object_set_new_nocheck(object, row->layout->columns[i],
					    value_of(&row->cells[i]));
	json_add_line(text, object);
}
