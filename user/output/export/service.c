#include "output/export/service.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "model/workload.h"
#include "runtimes/runtime.h"

#define LONGEST_SERVICE 64

static struct word word_at(const char *text)
{
	text += strspn(text, " ");
	return (struct word){ text, strcspn(text, " ") };
}

static bool is_word(struct word word, const char *text)
{
	return word.length == strlen(text) &&
	       !strncmp(word.start, text, word.length);
}

static struct word without_folders(struct word word)
{
	const char *slash = memrchr(word.start, '/', word.length);
	size_t skipped = slash ? (size_t)(slash + 1 - word.start) : 0;

	return (struct word){ word.start + skipped, word.length - skipped };
}

static bool is_file_name(struct word word)
{
	for (size_t i = 0; i < word.length; i++)
		if (isascii(word.start[i]) && !isalnum(word.start[i]) &&
		    !strchr("/._-", word.start[i]))
			return false;
	return word.length;
}

/* The first word that is no option could be an option's value, such as code or
 * a password. So after options it must look like a script. */
static struct word script_after(struct word program)
{
	struct word previous = program, word;
	bool follows_options = false;

	while ((word = word_at(previous.start + previous.length)).length &&
	       *word.start == '-') {
		if (word.length == 2 && strchr("ceErp", word.start[1]))
			return program;
		follows_options =
			!is_word(word, "-m") && !is_word(word, "-jar");
		previous = word;
	}
	if (!is_file_name(word) ||
	    (follows_options && !memchr(word.start, '.', word.length) &&
	     !memchr(word.start, '/', word.length)))
		return program;
	return without_folders(word);
}

static struct word name_in_command(const struct process *process)
{
	struct word program = without_folders(
		word_at(process->command ? process->command : ""));

	/* Titles such as "nginx: worker process". */
	if (program.length && program.start[program.length - 1] == ':')
		return (struct word){ program.start, program.length - 1 };
	if (starts_with_launcher(program.start, process->runtime))
		return script_after(program);
	return program;
}

void text_add_service(struct text *text, const struct process *process)
{
	const char *given = attributes_owner(&process->attributes);
	struct word word = given ? word_at(given) : name_in_command(process);
	char name[LONGEST_SERVICE + 1];

	snprintf(name, sizeof(name), "%.*s", (int)word.length, word.start);
	text_add_escaped(text, *name ? name : "unknown");
}
