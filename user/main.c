/* Picks the command. */
#include <locale.h>
#include <malloc.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "trace/files/analyser.h"

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} commands[] = {
		{ "top", command_top },		{ "list", command_list },
		{ "inspect", command_inspect }, { "heap", command_heap },
		{ "report", command_report },	{ "diff", command_diff },
		{ "check", command_check }
	};

	/* Threads come and go, and each would leave an arena behind. */
	mallopt(M_ARENA_MAX, 1);
	/* For the widths of characters. All output is UTF-8. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc && !strcmp(argv[0], ANALYSER_NAME))
		return analyser_main(argc, argv);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	return command_trace(argc, argv);
}
