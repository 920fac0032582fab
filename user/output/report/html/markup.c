#include "output/report/html/markup.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "output/report/html/plot_data.h"
#include "output/text/terminal.h"

/* Takes text whose control bytes are already escaped, and releases it. */
static void write_inert(FILE *out, struct text *text)
{
	for (const char *next = text_string(text); *next; next++) {
		if (strchr("&<>\"'", *next))
			fprintf(out, "&#%d;", *next);
		else
			fputc(*next, out);
	}
	text_free(text);
}

void html_words(FILE *out, const char *words)
{
	struct text text = { 0 };

	text_add_escaped(&text, name_or_dash(words));
	write_inert(out, &text);
}

void html_command(FILE *out, const struct process *process, int columns)
{
	struct text text = { 0 };

	if (process->command && *process->command)
		terminal_add_process(&text, process, columns);
	else
		text_add_fitted(&text, name_or_dash(process->runtime), columns);
	write_inert(out, &text);
}

/* "Generation 2" for a bare number, else the name. */
static void write_generation(FILE *out, const char *generation)
{
	if (generation && *generation >= '0' && *generation <= '9')
		fputs("Generation ", out);
	html_words(out, generation ? generation : "Unnamed");
}

int generation_colour(const struct process *process, const char *generation)
{
	const stats_list *list = &process->run.generations;
	const struct stats *stats = stats_list_find(list, generation);

	return stats ? (int)((stats - list->items) % MAX_SERIES) : 0;
}

void html_generation_key(FILE *out, const struct process *process,
			 const char *generation)
{
	fprintf(out, "<span class='key c%d'>",
		generation_colour(process, generation));
	write_generation(out, generation);
	fputs("</span>", out);
}

struct label grouped_label(int64_t number)
{
	struct label label = { "" };
	char digits[24], *end = label.text;
	int count = snprintf(digits, sizeof(digits), "%" PRId64, number);

	for (int i = 0; i < count; i++) {
		if (i > (number < 0) && (count - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return label;
}

struct label count_label(int64_t count)
{
	return count < 0 ? (struct label){ "-" } : grouped_label(count);
}

struct label percent_label(double percent)
{
	struct label label;

	if (percent > 0 && percent < 0.001)
		return (struct label){ "&lt;0.001%" };
	snprintf(label.text, sizeof(label.text), "%.*g%%",
		 percent < 1   ? 2 :
		 percent < 999 ? 3 :
				 6,
		 percent);
	return label;
}

struct label share_label(int64_t part, int64_t whole)
{
	if (part < 0 || whole <= 0)
		return (struct label){ "-" };
	return percent_label(percent_of(part, whole));
}

void html_open_table(FILE *out, const char *kind, const char *headings)
{
	fprintf(out, "<div class=scroll><table class=%s><thead><tr>", kind);
	while (*headings) {
		bool is_text = *headings == '<';
		int length = (int)strcspn(headings, "|");

		fprintf(out, "<th%s>%.*s", is_text ? " class=text" : "",
			length - is_text, headings + is_text);
		headings += length + (headings[length] == '|');
	}
	fputs("<tbody>", out);
}

void html_close_table(FILE *out)
{
	fputs("</table></div>\n", out);
}

void html_number_cell(FILE *out, struct label label)
{
	fprintf(out, "<td>%s", label.text);
}

void html_text_cell(FILE *out, const char *words)
{
	fputs("<td class=text>", out);
	html_words(out, words);
}

void html_pause_cell(FILE *out, int64_t ns)
{
	static const char *const classes[] = { [PAUSE_SHORT] = "",
					       [PAUSE_LONG] = " class=long",
					       [PAUSE_GRAVE] = " class=grave" };

	fprintf(out, "<td%s>%s", classes[severity_of(ns)],
		duration_or_dash(ns).text);
}

void html_add_titles(struct text *headings, const struct figure_table *table)
{
	FOR_EACH_COLUMN(column, table->on_page)
		text_addf(headings, "|%s", (*column)->title);
}

void html_cells(FILE *out, const struct figure_table *table, const void *row)
{
	FOR_EACH_COLUMN(column, table->on_page) {
		struct table_cell cell = (*column)->cell(row);

		if ((*column)->unit == CELL_PAUSE)
			html_pause_cell(out, cell.value);
		else if ((*column)->unit == CELL_SHARE)
			html_number_cell(out,
					 share_label(cell.value, cell.whole));
		else if ((*column)->unit == CELL_COUNT)
			html_number_cell(out, count_label(cell.value));
		else
			html_number_cell(out, duration_or_dash(cell.value));
	}
}

void html_tile(FILE *out, const char *title, struct label figure)
{
	fprintf(out, "<div><dt>%s<dd>%s</div>", title, figure.text);
}

void html_note(FILE *out, const char *format, ...)
{
	va_list arguments;

	fputs("<p class=note>", out);
	va_start(arguments, format);
	vfprintf(out, format, arguments);
	va_end(arguments);
	fputs("</p>\n", out);
}
