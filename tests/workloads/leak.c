/* Allocates a block for each argument, and frees none of them. */
#include <stdlib.h>

static void *volatile latest;

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 1; i < argc; i++)
		latest = malloc(64);
	latest = NULL;
	return 0;
}
