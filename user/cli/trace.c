/* gctrace [OPTIONS]: a tracing run that prints as it goes. */
#include "cli/commands.h"
#include "cli/run.h"

int command_trace(int argc, char **argv)
{
	static struct run run;

	options_parse(&run.options, argc, argv);
	return run_to_its_end(&run);
}
