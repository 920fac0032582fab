#include "runtimes/runtime.h"

extern const struct runtime python_runtime, ruby_runtime, luajit_runtime,
	ghc_runtime, ark_runtime;

const struct runtime *const runtimes[] = {
	&python_runtime, &ruby_runtime, &luajit_runtime,
	&ghc_runtime,	 &ark_runtime,
};
const size_t runtime_count = ARRAY_SIZE(runtimes);

const char *name_at(const struct names *names, size_t number)
{
	return number < names->count ? names->items[number] : NULL;
}
