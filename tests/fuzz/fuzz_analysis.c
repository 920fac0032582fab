/* libFuzzer's entry to binary/ and the locators. */
#include <sanitizer/asan_interface.h>
#include <string.h>

#include "runtimes/analysis.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libdw asks for as much memory as an unwind record implies. In the sandbox a
 * limit makes that fail. */
const char *__asan_default_options(void)
{
	return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum method methods[] = { METHOD_CODE, METHOD_USDT,
					       METHOD_SAMPLE };
	/* Aligned like a mapping, and exactly as long, so that ASan sees
	 * overruns. */
	void *bytes = xrealloc(NULL, size ? size : 1);
	struct analysis analysis;

	memcpy(bytes, data, size);
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		analyse(bytes, size,
			&(struct analysis_request){ .runtimes = ALL_RUNTIMES,
						    .method = methods[i],
						    .deep = true,
						    .garbage = true,
						    .any_architecture = true },
			&analysis);
		if (!analysis_is_well_formed(&analysis, size))
			abort();
	}
	/* In the sandbox the file is mapped read-only. */
	if (memcmp(bytes, data, size) != 0)
		abort();
	free(bytes);
	return 0;
}
