/* A stand-in for HotSpot's USDT probes: with -DLIBRARY its libjvm, and without
 * that its launcher. */
void run_vm(void);

#ifdef LIBRARY
#include "standin.h"

const char gHotSpotVMStructs[] = "Server VM for linux-amd64 JRE (17.0.1)";

/* As HotSpot's strlen() does, this brings the text's page in. */
static const char *touched(const char *text)
{
	(void)*(const volatile char *)text;
	return text;
}

static void begin(const char *operation)
{
	USDT("hs_private", "safepoint__begin", 0, 0);
	USDT("hotspot", "vmops__begin", 0, touched(operation));
}

static void collect(const char *manager, int pools)
{
	USDT("hotspot", "gc__begin", 0, 0);
	for (int i = 0; i < pools; i++)
		USDT("hotspot", "mem__pool__gc__begin", 0, touched(manager));
	for (int i = 0; i < pools; i++)
		USDT("hotspot", "mem__pool__gc__end", 0, touched(manager));
}

static void end(void)
{
	USDT("hs_private", "safepoint__end", 0, 0);
}

/* The process ends in the middle of the last collection. */
void run_vm(void)
{
	begin("G1CollectForAllocation");
	collect("G1 Young Generation", 3);
	collect("G1 Old Generation", 3);
	end();
	begin("ThreadDump");
	end();
	begin("OfALaterRelease");
	collect("", 0);
	end();
	begin("G1CollectFull");
}
#else
#include <unistd.h>

/* gctrace sees that a command has started at one of its system calls. */
int main(void)
{
	getppid();
	run_vm();
}
#endif
