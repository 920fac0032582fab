/* PHP's own count of collections, `runs` in gc_status(). Each request sets it
 * to 0, so it serves only on the command line, where there is one request. */
#include <string.h>

#include "runtimes/php/php.h"

/* The same program calls itself "cli-server" when it is run with -S. */
#define COMMAND_LINE "cli"

/* Addresses in the file. */
struct php_count_layout {
	uint64_t runs;
	uint64_t sapi; /* It starts with a pointer to its name. */
};

/* A server that embeds the library may call itself anything. */
bool php_plan_count(struct binary *binary, struct plan *plan)
{
	uint64_t globals = php_find_globals(binary);
	struct php_count_layout layout = {
		.runs = globals + offsetof(struct php_globals, runs),
		.sapi = binary_symbol(binary, "sapi_module"),
	};

	PLAN_SET_COUNT_LAYOUT(plan, layout);
	return globals && layout.sapi && binary->is_program &&
	       !plan->startup.only_workers;
}

enum count_result php_runs_one_request(const struct count_query *query)
{
	const struct php_count_layout *layout =
		(const void *)query->plan->count_layout;
	char name[sizeof(COMMAND_LINE)];
	uint64_t address;

	if (!query->plan->has_count)
		return COUNT_NONE;
	if (!count_read_pointer(query, query->load_bias + layout->sapi,
				&address) ||
	    !query->memory->read(query->memory, address, name, sizeof(name)))
		return COUNT_UNREADABLE;
	return memcmp(name, COMMAND_LINE, sizeof(name)) != 0 ? COUNT_NONE :
							       COUNT_READ;
}

enum count_result php_read_count(const struct count_query *query,
				 struct own_count *count)
{
	const struct php_count_layout *layout =
		(const void *)query->plan->count_layout;
	enum count_result result = php_runs_one_request(query);

	if (result != COUNT_READ)
		return result;
	return own_count_add(count, query, query->load_bias + layout->runs,
			     sizeof(uint32_t), 0) ?
		       COUNT_READ :
		       COUNT_UNREADABLE;
}
