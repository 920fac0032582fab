/* Linked into the sanitized gctrace alone, with --wrap=setrlimit. ASan reserves
 * terabytes of address space, so under the sandbox's cap on that, every
 * allocation would fail. The rest of the sandbox stays in force. */
#include <malloc.h>
#include <sys/resource.h>

int __real_setrlimit(int resource, const struct rlimit *limit);
int __wrap_setrlimit(int resource, const struct rlimit *limit);

int __wrap_setrlimit(int resource, const struct rlimit *limit)
{
	return resource == RLIMIT_AS ? 0 : __real_setrlimit(resource, limit);
}

/* ASan replaces all of glibc's allocator but malloc_trim, whose first call then
 * sets that allocator up. Two threads must not both do so. */
__attribute__((constructor)) static void set_up_glibcs_allocator(void)
{
	malloc_trim(0);
}
