#include "runtimes/untraceable.h"

#include <sys/param.h>

#include "binary/symbols.h"
#include "runtimes/runtime.h"

#define UPX_MAGIC "UPX!"
#define UPX_MAGIC_WITHIN 1024

/* UPX writes its mark after the program headers, and no table of sections. */
static bool is_packed(struct binary *binary)
{
	return !elf_nextscn(binary->elf, NULL) &&
	       memmem(binary->bytes, MIN(binary->size, UPX_MAGIC_WITHIN),
		      UPX_MAGIC, strlen(UPX_MAGIC));
}

/* Deno and Bun export little but the interface for Node.js add-ons. Asking for
 * that first spares all other files a search of their constants. */
static bool hosts_node_addons_and_holds(struct binary *binary, const char *text)
{
	return binary_symbol(binary, "napi_create_function") &&
	       binary_find_text(binary, text, false, 0);
}

/* This names the section in which `deno compile` embeds a program. */
static bool is_deno(struct binary *binary)
{
	return hosts_node_addons_and_holds(binary, "d3n0l4nd");
}

static bool is_bun(struct binary *binary)
{
	return hosts_node_addons_and_holds(binary, "bun:jsc");
}

static bool is_pypy(struct binary *binary)
{
	return binary_symbol(binary, "pypy_main_startup");
}

/* libcoreclr, a single-file program, and one compiled ahead of time. */
static bool is_dotnet(struct binary *binary)
{
	return binary_symbol(binary, "coreclr_initialize") ||
	       binary_symbol(binary, "DotNetRuntimeInfo") ||
	       binary_symbol(binary, "DotNetRuntimeDebugHeader");
}

static bool is_erlang(struct binary *binary)
{
	return binary_symbol(binary, "erl_start");
}

#define NOT_TRACED(what, instead) \
	"it is " what ", which gctrace does not trace; " instead

const struct untraceable untraceables[] = {
	{ .name = "packed",
	  .hides_any_runtime = true,
	  .recognise = is_packed,
	  .reason = "it is packed with UPX, so any collector in it runs where "
		    "no probe can follow; unpack it with upx -d" },
	{ .name = "deno",
	  .resembles = "node",
	  .recognise = is_deno,
	  .reason = NOT_TRACED("Deno",
			       "--v8-flags=--trace-gc gives its own log") },
	{ .name = "bun",
	  .resembles = "node",
	  .recognise = is_bun,
	  .reason = NOT_TRACED("Bun", "BUN_JSC_logGC=1 gives its own log") },
	{ .name = "pypy",
	  .resembles = "python",
	  .recognise = is_pypy,
	  .reason = NOT_TRACED("PyPy", "PYPYLOG=gc:FILE gives its own log") },
	{ .name = "dotnet",
	  .recognise = is_dotnet,
	  .reason =
		  NOT_TRACED(".NET", "dotnet-trace records its collections") },
	{ .name = "erlang",
	  .recognise = is_erlang,
	  .reason = NOT_TRACED("Erlang's BEAM", "erlang:system_monitor/2 "
						"reports long collections") },
};
const size_t untraceable_count = ARRAY_SIZE(untraceables);

static bool is_of_interest(const struct untraceable *kind, uint32_t wanted)
{
	bool wants_all = true;

	for (size_t i = 0; i < runtime_count; i++) {
		if (!(wanted & 1U << i))
			wants_all = false;
		else if (same_string(runtimes[i]->name, kind->resembles))
			return true;
	}
	return wants_all || kind->hides_any_runtime;
}

const struct untraceable *untraceable_recognise(struct binary *binary,
						uint32_t wanted)
{
	for (size_t i = 0; i < untraceable_count; i++)
		if (is_of_interest(&untraceables[i], wanted) &&
		    untraceables[i].recognise(binary))
			return &untraceables[i];
	return NULL;
}
