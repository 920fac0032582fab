/* floor FILE OFFSET...: the least that tracing can cost. It puts an empty
 * program on those sites until its standard input ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtimes/plan.h"
#include "trace/kernel/multi_link.h"

int main(int argc, char **argv)
{
	uint64_t offsets[MAX_SITES];
	struct multi_link_sites sites = { .path = argv[1], .offsets = offsets };
	int link;

	for (int i = 2; i < argc && sites.count < MAX_SITES; i++)
		offsets[sites.count++] = strtoull(argv[i], NULL, 0);
	link = multi_link_create(multi_link_empty_program(), sites);
	if (link < 0) {
		fprintf(stderr, "floor: %s; it needs Linux 6.6\n",
			strerror(-link));
		return 1;
	}
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	while (getchar() != EOF)
		continue;
	return 0;
}
