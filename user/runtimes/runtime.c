#include "runtimes/runtime.h"

#include "base/text.h"

extern const struct runtime python_runtime, ruby_runtime, luajit_runtime,
	ghc_runtime, ark_runtime, jvm_runtime, node_runtime, php_runtime,
	go_runtime;

/* A file is taken for the first that it holds. Go comes last, since its
 * programs can embed any of the others. */
const struct runtime *const runtimes[] = {
	&python_runtime, &ruby_runtime, &luajit_runtime,
	&ghc_runtime,	 &ark_runtime,	&jvm_runtime,
	&node_runtime,	 &php_runtime,	&go_runtime,
};
const size_t runtime_count = ARRAY_SIZE(runtimes);

const char *name_at(const struct names *names, size_t number)
{
	return number < names->count ? names->items[number] : NULL;
}

const struct runtime *runtime_named(const char *name)
{
	for (size_t i = 0; i < runtime_count; i++)
		if (same_string(runtimes[i]->name, name))
			return runtimes[i];
	return NULL;
}

const struct counter_def *runtime_counter(const char *runtime, const char *name)
{
	const struct counter_def *def = counter_named(&shared_counters, name);
	const struct runtime *known = def ? NULL : runtime_named(runtime);

	if (known)
		def = counter_named(&known->counters, name);
	return def ? def : counter_named(&cost_counters, name);
}

bool starts_with_launcher(const char *command, const char *runtime)
{
	const struct runtime *known = runtime_named(runtime);
	const char *name = known && known->launcher ? known->launcher : runtime;

	return !(known && known->runs_no_scripts) &&
	       !strncmp(command, name, strlen(name));
}

int version_number(const char *text)
{
	char *rest;
	long major = strtol(text, &rest, 10);
	long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

	return major > 0 && major < 1000 && minor >= 0 && minor < 1000 ?
		       (int)VERSION_NUMBER(major, minor) :
		       0;
}
