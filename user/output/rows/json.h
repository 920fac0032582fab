/* Rows as JSON Lines, and the pieces that other JSON output shares. */
#pragma once

#include <jansson.h>

#include "output/rows/row.h"

void json_add_row(struct text *text, const struct row *row);

/* Text escaped as in the CSV, so any bytes will do. Null for NULL or "". */
json_t *json_words(const char *words);
/* Sets the attributes that saved files have. */
void json_set_attributes(json_t *object, const struct attributes *attributes);
/* These two are null for UNKNOWN. */
json_t *json_count(int64_t count);
json_t *json_moment(int64_t time);
/* Like json_moment, but a log's time is given as the log wrote it. */
json_t *json_process_moment(const struct process *process, int64_t time);
json_t *json_counters(const struct counter *counters, size_t count);
/* Adds the value, with so many significant digits in its reals, and releases
 * it. */
void json_add_value(struct text *text, json_t *value, int digits);
/* Adds the value as one line, and releases it. */
void json_add_line(struct text *text, json_t *value);
