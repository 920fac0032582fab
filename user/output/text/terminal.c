#include "output/text/terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "model/workload.h"
#include "runtimes/runtime.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

#define WIDEST_PARAGRAPH 100
#define MIN_COMMAND_COLUMNS 8

static bool colour_is_wanted(void)
{
	const char *refusal = getenv("NO_COLOR");
	const char *kind = getenv("TERM");

	return !(refusal && *refusal) && !(kind && !strcmp(kind, "dumb"));
}

struct terminal terminal_measure(int fd)
{
	struct terminal terminal = { .columns = 80, .rows = 24 };
	const char *columns = getenv("COLUMNS");
	long asked = columns ? strtol(columns, NULL, 10) : 0;
	struct winsize size = { 0 };

	terminal.is_real = !ioctl(fd, TIOCGWINSZ, &size);
	terminal.colour = terminal.is_real && colour_is_wanted();
	if (size.ws_col && size.ws_row) {
		terminal.columns = size.ws_col;
		terminal.rows = size.ws_row;
	} else if (asked > 0 && asked <= UINT16_MAX) {
		terminal.columns = (int)asked;
	}
	return terminal;
}

void terminal_add_bold(struct text *text, const struct terminal *terminal,
		       const char *format, ...)
{
	char words[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	text_addf(text, terminal->colour ? BOLD "%s" PLAIN : "%s", words);
}

void terminal_add_pause(struct text *text, const struct terminal *terminal,
			int width, int64_t ns)
{
	bool coloured = terminal->colour && severity_of(ns) != PAUSE_SHORT;
	const char *colour = severity_of(ns) == PAUSE_GRAVE ? RED : YELLOW;

	text_addf(text, " %s%*s%s", coloured ? colour : "", width,
		  duration_or_dash(ns).text, coloured ? PLAIN : "");
}

void terminal_add_headings(struct text *text, const struct figure_table *table)
{
	FOR_EACH_COLUMN(column, table->on_terminal)
		text_addf(text, " %*s", (*column)->width, (*column)->heading);
}

void terminal_add_cells(struct text *text, const struct terminal *terminal,
			const struct figure_table *table, const void *row)
{
	FOR_EACH_COLUMN(column, table->on_terminal) {
		struct table_cell cell = (*column)->cell(row);

		if ((*column)->unit == CELL_PAUSE)
			terminal_add_pause(text, terminal, (*column)->width,
					   cell.value);
		else
			text_addf(text, " %*s", (*column)->width,
				  cell_label(*column, cell).text);
	}
}

void terminal_add_wrapped(struct text *text, const struct terminal *terminal,
			  int used, const char *words)
{
	static const char new_line[] = "\n   ";
	struct text escaped = { 0 };

	text_add_escaped(&escaped, words);
	for (const char *word = text_string(&escaped); *word;
	     word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		if (used + 1 + length >
			    MIN(terminal->columns, WIDEST_PARAGRAPH) &&
		    used >= (int)sizeof(new_line)) {
			text_add(text, new_line);
			used = (int)strlen(new_line) - 1;
		}
		text_addf(text, " %.*s", length, word);
		used += 1 + length;
		word += length;
	}
	text_add_char(text, '\n');
	text_free(&escaped);
}

static const char *without_folders(const char *command)
{
	const char *slash = memrchr(command, '/', strcspn(command, " "));

	return slash && slash[1] ? slash + 1 : command;
}

static const char *without_launcher(const char *command, const char *runtime)
{
	const char *shown = without_folders(command);
	const char *space = strchr(shown, ' ');

	return space && space[1] != '-' &&
			       starts_with_launcher(shown, runtime) ?
		       without_folders(space + 1) :
		       shown;
}

/* Where the application would be cut off, the options before it go instead. */
static void add_keeping_application(struct text *words, const char *command,
				    const char *runtime, int columns)
{
	const int ellipsis = (int)strlen("...");
	const char *shown = without_launcher(command, runtime);
	struct word application = application_in(command);
	int program = (int)strcspn(shown, " ");

	if ((int)strlen(shown) <= MAX(columns, 0) ||
	    application.start == command ||
	    application.start < shown + program ||
	    application.start + application.length - shown <=
		    columns - ellipsis) {
		text_add(words, shown);
		return;
	}
	if (program + 2 + 2 * ellipsis + (int)application.length <= columns)
		text_addf(words, "%.*s ... ", program, shown);
	text_add(words, application.start - (application.start[-1] == '['));
}

void terminal_add_command(struct text *text, const char *command,
			  const char *runtime, const char *workload,
			  int columns)
{
	struct text words = { 0 };

	columns = MAX(columns, MIN_COMMAND_COLUMNS);
	command = command ?: "";
	if (workload && !strstr(command, workload))
		text_addf(&words, "%s: ", workload);
	add_keeping_application(&words, command, runtime,
				columns - (int)words.length);
	text_add_fitted(text, words.length ? words.data : "-", columns);
	text_free(&words);
}

void terminal_add_process(struct text *text, const struct process *process,
			  int columns)
{
	terminal_add_command(
		text, process->command, name_or_dash(process->runtime),
		process->attributes.values[ATTRIBUTE_WORKLOAD], columns);
}

void terminal_add_paragraph(struct text *text, const struct terminal *terminal,
			    const char *words)
{
	struct text wrapped = { 0 };

	terminal_add_wrapped(&wrapped, terminal, -1, words);
	text_add(text, wrapped.data + 1);
	text_free(&wrapped);
}

const char *name_or_dash(const char *name)
{
	return name && *name ? name : "-";
}

struct label duration_or_dash(int64_t ns)
{
	return ns < 0 ? (struct label){ "-" } : duration_label(ns);
}

struct label count_or_dash(int64_t count)
{
	struct label label = { "-" };

	if (count >= 0)
		snprintf(label.text, sizeof(label.text), "%" PRId64, count);
	return label;
}

double percent_of(int64_t part, int64_t whole)
{
	if (part <= 0)
		return 0;
	return part >= whole ? 100 : 100.0 * (double)part / (double)whole;
}
