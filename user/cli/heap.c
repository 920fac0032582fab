/* gctrace heap: what fills the heap of a running Python or Ruby. */
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/usage.h"
#include "output/text/census_text.h"
#include "trace/census_target.h"
#include "trace/kernel/procfs.h"

#define OPTION_HOLDERS FIRST_OWN_OPTION
#define PROGRESS_EVERY (256 * MIB)

struct subject {
	struct census_target target;
	struct census earlier;
	int64_t counted_at;
	int64_t progress_shown;
	bool has_failed;
};

struct heap_command {
	pid_list pids;
	int64_t duration_ns;
	bool json;
	bool holders;
	struct subject *subjects; /* One for each PID. */
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct heap_command *command = state->input;

	if (key == 'p')
		add_pids(&command->pids, value);
	else if (key == 'd')
		command->duration_ns =
			duration_of("duration", value, SECOND, MILLISECOND);
	else if (key == OPTION_JSON)
		command->json = true;
	else if (key == OPTION_HOLDERS)
		command->holders = true;
	else if (key == ARGP_KEY_ARG ||
		 (key == ARGP_KEY_END && !command->pids.count))
		usage_error("heap takes its process with -p, as in: gctrace "
			    "heap -p 1234");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{ "pid", 'p', "PID[,PID...]", 0,
			  "These processes, without their children", 0 },
			{ "duration", 'd', "TIME", 0,
			  "Count twice, this far apart, and rank by growth",
			  0 },
			{ "holders", OPTION_HOLDERS, NULL, 0,
			  "Show who keeps the objects alive (Python)", 0 },
			{ "json", OPTION_JSON, NULL, 0,
			  "One JSON object in place of text", 0 },
			{ 0 },
		},
	.parser = parse_option,
	.doc = "Counts the objects in a running Python or Ruby, by type. It "
	       "only reads, and does not stop the process.\v"
	       "Examples:\n"
	       "  sudo gctrace heap -p 1234\n"
	       "  sudo gctrace heap -p 1234 -d 1m --holders",
};

static void show_progress(void *context, int64_t bytes)
{
	struct subject *subject = context;

	if (bytes - subject->progress_shown < PROGRESS_EVERY)
		return;
	subject->progress_shown = bytes;
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "gctrace: read %s of process %u\033[K\r",
			size_label(bytes).text, subject->target.pid);
	else
		log_line("read %s of process %u", size_label(bytes).text,
			 subject->target.pid);
}

static void fail(struct subject *subject, uint32_t pid,
		 const struct problem *problem)
{
	log_line("cannot count the heap of process %u: %s", pid, problem->text);
	subject->has_failed = true;
}

static bool count(struct subject *subject, bool holders, struct census *census)
{
	struct problem problem;
	int failed;

	if (subject->has_failed)
		return false;
	subject->target.heap.on_progress = show_progress;
	subject->target.heap.progress_context = subject;
	subject->counted_at = clock_monotonic();
	failed = census_target_count(&subject->target, holders, census,
				     &problem);
	if (subject->progress_shown && isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
	subject->progress_shown = 0;
	if (failed) {
		fail(subject, subject->target.pid, &problem);
		census_free(census);
	}
	return !failed;
}

static void open_subject(const struct heap_command *command, size_t position,
			 const struct analyser *analyser)
{
	struct subject *subject = &command->subjects[position];
	uint32_t pid = command->pids.items[position];
	struct problem problem;

	if (census_target_open(&subject->target, pid, analyser, &problem)) {
		fail(subject, pid, &problem);
	} else if (command->holders && !runtimes[subject->target.plan.runtime]
						->census.finds_holders) {
		problem_set(&problem,
			    "--holders is for Python only; leave it out");
		fail(subject, pid, &problem);
	}
}

/* A master holds little but what its workers started with. */
static void mention_children(uint32_t pid)
{
	char path[64], children[128];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/children", pid, pid);
	if (read_small_file(path, children, sizeof(children)) > 0)
		log_line("process %u has children, whose heaps are their own; "
			 "to count those, give -p \"$(pgrep -P %u)\"",
			 pid, pid);
}

static void count_first_and_wait(const struct heap_command *command)
{
	bool any = false;

	for (size_t i = 0; i < command->pids.count; i++)
		any |= count(&command->subjects[i], false,
			     &command->subjects[i].earlier);
	if (!any)
		return;
	log_line("counted once; counting again in %s",
		 duration_label(command->duration_ns).text);
	sleep_for(command->duration_ns);
}

static int print(const struct heap_command *command,
		 const struct census *censuses, size_t count)
{
	struct terminal terminal = terminal_measure(STDOUT_FILENO);
	struct text text = { 0 };

	if (command->json && count)
		censuses_add_json(&text, censuses, count);
	for (size_t i = 0; !command->json && i < count; i++) {
		text_add(&text, i ? "\n" : "");
		census_add_text(&text, &terminal, &censuses[i]);
	}
	return print_and_free(&text);
}

static int count_and_print(const struct heap_command *command)
{
	struct census *censuses =
		xcalloc(command->pids.count, sizeof(*censuses));
	size_t taken = 0;
	int failed;

	for (size_t i = 0; i < command->pids.count; i++) {
		struct subject *subject = &command->subjects[i];
		int64_t first_counted_at = subject->counted_at;

		if (!count(subject, command->holders, &censuses[taken]))
			continue;
		if (command->duration_ns)
			census_compare(&censuses[taken], &subject->earlier,
				       subject->counted_at - first_counted_at);
		census_rank(&censuses[taken++]);
	}
	failed = print(command, censuses, taken) || taken < command->pids.count;
	if (!failed && taken == 1)
		mention_children(censuses[0].pid);
	while (taken--)
		census_free(&censuses[taken]);
	free(censuses);
	return failed;
}

static int run(struct heap_command *command, const struct analyser *analyser)
{
	int failed;

	command->subjects =
		xcalloc(command->pids.count, sizeof(*command->subjects));
	for (size_t i = 0; i < command->pids.count; i++)
		open_subject(command, i, analyser);
	if (command->duration_ns)
		count_first_and_wait(command);
	failed = count_and_print(command);
	for (size_t i = 0; i < command->pids.count; i++) {
		census_free(&command->subjects[i].earlier);
		census_target_close(&command->subjects[i].target);
	}
	free(command->subjects);
	return failed;
}

int command_heap(int argc, char **argv)
{
	struct heap_command command = { 0 };
	struct analyser analyser;
	struct problem problem;
	int failed;

	parse_arguments(&parser, "gctrace heap", argc, argv, &command);
	failed = analyser_start(&analyser, 0, &problem);
	if (failed)
		log_line("%s", problem.text);
	else
		failed = run(&command, &analyser);
	analyser_stop(&analyser);
	VECTOR_FREE(&command.pids);
	return failed != 0;
}
