/* Finds the application in a command line. A word that follows an unknown
 * option may be that option's value, such as a password. So there it is taken
 * only if it looks like a script, a class or an application. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "model/workload.h"

#define LONGEST_WORD 512

struct interpreter {
	const char *name; /* Lists of patterns, as matches() takes them. */
	const char *script;
	const char *with_value; /* Options whose value is the next word. */
	const char *with_code;
	const char *with_application;
};

static const struct interpreter interpreters[] = {
	{ "python* pypy*", "*.py *.pyz *.pex", "-W -X", "-c -[A-Za-z]c",
	  "-m -[A-Za-z]m" },
	{ "ruby*", "*.rb *.ru", "-I -r -C -E", "-e", "-S" },
	{ "node nodejs node[0-9]*", "*.js *.mjs *.cjs *.ts */bin/* */.bin/*",
	  "-r --require --import --loader --env-file", "-e -p --eval --print",
	  "" },
	{ "php php[0-9]*", "*.php *.phar", "-d -c -S -t", "-r", "-f" },
	{ "java", "*",
	  "-cp -classpath --class-path -p --module-path --add-* --patch-module "
	  "--upgrade-module-path --limit-modules --enable-native-access @*",
	  "", "-jar -m --module" },
	{ "luajit* tarantool", "*.lua", "-l", "-e", "" },
};

static struct word word_at(const char *text)
{
	text += strspn(text, " ");
	return (struct word){ text, strcspn(text, " ") };
}

static struct word word_after(struct word word)
{
	return word_at(word.start + word.length);
}

/* The patterns are the shell's, with spaces between. */
static bool matches(struct word word, const char *patterns)
{
	char text[LONGEST_WORD], pattern[LONGEST_WORD];

	if (word.length >= sizeof(text))
		return false;
	*(char *)mempcpy(text, word.start, word.length) = '\0';
	for (struct word each = word_at(patterns); each.length;
	     each = word_after(each)) {
		*(char *)mempcpy(pattern, each.start, each.length) = '\0';
		if (!fnmatch(pattern, text, 0))
			return true;
	}
	return false;
}

static struct word after_last(struct word word, char mark)
{
	const char *found = memrchr(word.start, mark, word.length);
	size_t skipped = found ? (size_t)(found + 1 - word.start) : 0;

	return skipped < word.length ? (struct word){ word.start + skipped,
						      word.length - skipped } :
				       word;
}

static struct word before_first(struct word word, char mark)
{
	const char *found = memchr(word.start, mark, word.length);

	if (found && found > word.start)
		word.length = (size_t)(found - word.start);
	return word;
}

static bool is_plain(struct word word)
{
	for (size_t i = 0; i < word.length; i++)
		if (isascii(word.start[i]) && !isalnum(word.start[i]) &&
		    !strchr("/._-@$+", word.start[i]))
			return false;
	return word.length;
}

/* From "shop-1.4.2.jar" to "shop", since a deploy changes the version. */
static struct word without_version(struct word word)
{
	for (size_t i = 1; i + 1 < word.length; i++)
		if (word.start[i] == '-' &&
		    isdigit((unsigned char)word.start[i + 1]))
			return (struct word){ word.start, i };
	word.length -= strlen(".jar");
	return word;
}

/* Returns the script, the module or the class, or a word of no length. */
static struct word run_by(const struct interpreter *interpreter,
			  struct word program)
{
	bool may_be_value = false;

	for (struct word word = word_after(program); word.length;
	     word = word_after(word)) {
		if (matches(word, interpreter->with_code))
			break;
		if (matches(word, interpreter->with_application))
			return word_after(word);
		if (matches(word, interpreter->with_value)) {
			if (*word.start == '-' && !matches(word, "*=*"))
				word = word_after(word);
			may_be_value = false;
		} else if (*word.start == '-') {
			may_be_value =
				matches(word, "--*") && !matches(word, "*=*");
		} else if (!may_be_value ||
			   matches(word, interpreter->script)) {
			return word;
		} else {
			break;
		}
	}
	return (struct word){ program.start, 0 };
}

/* An option's value with spaces in it falls apart into words, so the first word
 * that is no option need not be the class. */
static struct word class_from(struct word first, struct word program)
{
	if (matches(first, "*.jar *.war"))
		return without_version(after_last(first, '/'));
	if (matches(first, "*.java"))
		return after_last(first, '/');
	for (struct word word = first; word.length; word = word_after(word))
		if (is_plain(word) &&
		    (matches(word, "[a-z]*.[A-Z]* clojure.main") ||
		     (word.start == first.start && matches(word, "[A-Z]*"))))
			return after_last(word, '.');
	return program;
}

/* Python's servers name the application as MODULE:VARIABLE. */
static struct word served_by(struct word server)
{
	struct word previous = server;

	for (struct word word = word_after(server); word.length;
	     previous = word, word = word_after(word)) {
		struct word module = before_first(word, ':');

		if (matches(previous, "-b --bind -c --config -k --worker-class "
				      "-e --env --statsd-host --uds"))
			continue;
		if (matches(word, "[A-Za-z_]*:[A-Za-z_]* *.[aw]sgi") &&
		    is_plain(module) && !matches(word, "*[@/]*"))
			return module;
		if (matches(previous, "-A --app") && is_plain(module))
			return module;
		/* gunicorn also takes a bare module, as its last argument. */
		if (!word_after(word).length && matches(server, "gunicorn") &&
		    !matches(previous, "-*") && matches(word, "[A-Za-z_]*") &&
		    is_plain(word))
			return word;
	}
	return server;
}

/* Titles such as "gunicorn: worker [shop.wsgi:application]" and "puma: cluster
 * worker 0: 3684 [shop]" end in the application's name. */
static struct word tag_of(const char *title, struct word program)
{
	const char *open = strrchr(title, '[');
	struct word tag;

	if (!open || title[strlen(title) - 1] != ']')
		return program;
	tag = before_first((struct word){ open + 1, strlen(open) - 2 }, ':');
	/* Puma's default tag is its folder, which may be a release's number. */
	return is_plain(tag) && !isdigit((unsigned char)*tag.start) ? tag :
								      program;
}

static struct word named_in_interpreter(struct word program)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
		struct word script;

		if (!matches(program, interpreters[i].name))
			continue;
		script = run_by(&interpreters[i], program);
		if (matches(program, "java"))
			return class_from(script, program);
		return is_plain(script) ? after_last(script, '/') : program;
	}
	return program;
}

struct word application_in(const char *command)
{
	struct word program = after_last(word_at(command), '/'), named;

	if (matches(program, "gunicorn: puma: puma"))
		return tag_of(command, before_first(program, ':'));
	/* A title, such as "nginx: worker process" or "[celeryd: ...]". */
	if (matches(program, "\\[?*"))
		program =
			(struct word){ program.start + 1, program.length - 1 };
	if (matches(program, "*:"))
		return before_first(program, ':');
	named = named_in_interpreter(program);
	return matches(named, "gunicorn uvicorn hypercorn daphne granian "
			      "waitress-serve celery") ?
		       served_by(named) :
		       named;
}
