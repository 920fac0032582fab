/* Linked into the sanitized gctrace alone, with --wrap=setrlimit. ASan reserves
 * terabytes of address space, so under the sandbox's cap on that, every
 * allocation would fail. The rest of the sandbox stays in force. */
#include <sys/resource.h>

int __real_setrlimit(int resource, const struct rlimit *limit);
int __wrap_setrlimit(int resource, const struct rlimit *limit);

int __wrap_setrlimit(int resource, const struct rlimit *limit)
{
	return resource == RLIMIT_AS ? 0 : __real_setrlimit(resource, limit);
}
