/* Prints what the arm64 decoder makes of each word on its input, for
 * pins/test_arm64_decoder.py. A line of input is an address and a word. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "binary/arch/arm64.h"

int main(void)
{
	static const char *const flows[] = { "on",     "on",	 "call", "jump",
					     "branch", "return", "trap" };
	static const char *const costs[] = { "stepped", "simulated",
					     "forbidden" };
	struct instruction decoded;
	char line[64], *rest;

	while (fgets(line, sizeof(line), stdin)) {
		uint64_t address = strtoull(line, &rest, 16);

		arm64_decode_word((uint32_t)strtoul(rest, NULL, 16), address,
				  &decoded);
		printf("%s %s %" PRIx64 " %" PRIx64 "\n", flows[decoded.flow],
		       costs[decoded.probe_cost], direct_destination(&decoded),
		       decoded.registers_written);
	}
	return 0;
}
