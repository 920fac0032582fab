#include "output/top/notices.h"

#include <stdio.h>

#define NAME "gctrace: "
#define STATUS "tracing "

static bool is_warning(const char *line)
{
	return strncmp(line, STATUS, strlen(STATUS)) != 0;
}

static void drop_oldest(struct notices *notices)
{
	char **lines = notices->lines.items;

	free(lines[0]);
	memmove(lines, lines + 1, --notices->lines.count * sizeof(*lines));
	notices->dropped++;
}

static void hold(void *context, const char *line, size_t length)
{
	struct notices *notices = context;
	char *words = xstrdup(line + strlen(NAME));

	words[strcspn(words, "\n")] = '\0';
	pthread_mutex_lock(&notices->lock);
	if (notices->lines.count == MAX_NOTICES)
		drop_oldest(notices);
	VECTOR_PUSH(&notices->lines, words);
	notices->warnings += is_warning(words);
	if (notices->echo)
		stream_post(notices->echo, line, length);
	pthread_mutex_unlock(&notices->lock);
}

void notices_capture(struct notices *notices)
{
	*notices = (struct notices){ .lock = PTHREAD_MUTEX_INITIALIZER };
	log_set_writer(hold, notices);
}

static void print_held(const struct notices *notices, struct stream *stream)
{
	struct text text = { 0 };

	if (notices->dropped)
		text_addf(&text,
			  NAME "%zu earlier message%s not kept; to have them "
			       "all, add 2>FILE\n",
			  notices->dropped, plural(notices->dropped));
	VECTOR_FOREACH(line, &notices->lines)
		text_addf(&text, NAME "%s\n", *line);
	if (stream)
		stream_post(stream, text_string(&text), text.length);
	else
		fputs(text_string(&text), stderr);
	text_free(&text);
}

void notices_echo_to(struct notices *notices, struct stream *stream)
{
	pthread_mutex_lock(&notices->lock);
	print_held(notices, stream);
	notices->echo = stream;
	pthread_mutex_unlock(&notices->lock);
}

void notices_release(struct notices *notices, struct stream *stream)
{
	if (!notices->echo)
		print_held(notices, stream);
	VECTOR_FOREACH(line, &notices->lines)
		free(*line);
	VECTOR_FREE(&notices->lines);
}

size_t notices_warning_count(struct notices *notices)
{
	size_t count;

	pthread_mutex_lock(&notices->lock);
	count = notices->warnings;
	pthread_mutex_unlock(&notices->lock);
	return count;
}

bool notices_warning(struct notices *notices, size_t age, struct text *text)
{
	bool found = false;

	text_clear(text);
	pthread_mutex_lock(&notices->lock);
	for (size_t i = notices->lines.count; i-- && !found;) {
		found = is_warning(notices->lines.items[i]) && !age--;
		if (found)
			text_add(text, notices->lines.items[i]);
	}
	pthread_mutex_unlock(&notices->lock);
	return found;
}
