/* A stand-in for libarkruntime, which no package ships. It has the symbols that
 * gctrace probes, the task's layout and the order of calls, and no collector.
 * RELEASE is 31, 32, 41 or 60.
 *
 * An order is "TYPE CAUSE STEPS", with the log's words or with numbers. Steps:
 *   c i r x   a logged pause: common, initial mark, remark, an unknown kind
 *   w         work that the log leaves out, with the world stopped
 *   -         a concurrent phase
 *   h         the same, which says so and lasts until the next line of input
 * Steps that start with & run on a new thread. With ! the task gives way to
 * another, and with ^ it bypasses RunPhases.
 * "safepoint" stops the world for no collection; "young N" makes N at once.
 *
 * The answer has what the log would say. For each logged pause and each stop it
 * has the least and the most that probes on their ends can measure. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if RELEASE >= 50
#define SPACE ark
#else
#define SPACE panda
#endif
#if RELEASE < 32
#define TASK const GCTask
#else
#define TASK GCTask
#endif
#define EXPORTED __attribute__((visibility("default")))
#define PROBED __attribute__((noinline))
#define KEEP(value) asm volatile("" : : "r"(value) : "memory")

static const char *const types[] = { "NONE",	"YOUNG", "MIXED",
				     "TENURED", "FULL",	 nullptr };
static const char *const causes[] = { "Invalid",     "Young",
				      "PygoteFork",  "StartupComplete",
				      "NativeAlloc", "Threshold",
#if RELEASE >= 41
				      "Mixed",
#endif
				      "Explicit",    "OOM",
#if RELEASE >= 60
				      "Crossref",
#endif
				      nullptr };
static const char *const phases[] = { "COMMON_PAUSE", "INITIAL_MARK_PAUSE",
				      "REMARK_PAUSE", "" };

static bool hurried;

static long long now()
{
	timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void work()
{
	if (!hurried)
		usleep(1000);
}

static uint8_t number_of(const char *word, const char *const *words)
{
	for (uint8_t i = 0; words[i]; i++)
		if (!strcmp(word, words[i]))
			return i;
	return (uint8_t)atoi(word);
}

/* Reads the clock on both sides of the calls that open and close a stretch. */
class Stopwatch
{
	long long before_ = 0, opened_ = 0, closing_ = 0;
	char list_[4096] = "";

      public:
	void opening()
	{
		before_ = now();
	}
	void opened()
	{
		opened_ = now();
	}
	void closing()
	{
		closing_ = now();
	}
	void closed(const char *phase)
	{
		size_t used = strlen(list_);

		if (!hurried)
			snprintf(list_ + used, sizeof(list_) - used,
				 "%s[\"%s\", %lld, %lld]", used ? ", " : "",
				 phase, closing_ - opened_, now() - before_);
	}
	void print(const char *name)
	{
		printf(", \"%s\": [%s]", name, list_);
		*list_ = '\0';
	}
};

static Stopwatch logged, stops;

namespace SPACE
{
struct GCTask {
	virtual void Run()
	{
	}
	uint8_t reason = 0;
	mutable uint8_t collectionType = 0;
};

struct Rendezvous {
	PROBED void SafepointBegin();
	PROBED void SafepointEnd();
};

void Rendezvous::SafepointBegin()
{
	KEEP(this);
}
void Rendezvous::SafepointEnd()
{
	KEEP(this);
}

namespace mem
{
class GCStats;
class GCInstanceStats;
enum class PauseTypeStats : size_t {
};

#if RELEASE >= 41
#define AND_KIND(kind) , kind
#else
#define AND_KIND(kind)
#endif

struct GCScopedStats {
	PROBED GCScopedStats(GCStats *, GCInstanceStats *);
	PROBED ~GCScopedStats();
};

struct GCScopedPauseStats {
	PROBED GCScopedPauseStats(GCStats *,
				  GCInstanceStats *AND_KIND(PauseTypeStats));
	PROBED ~GCScopedPauseStats();
};

GCScopedStats::GCScopedStats(GCStats *, GCInstanceStats *)
{
	KEEP(this);
}
GCScopedStats::~GCScopedStats()
{
	KEEP(this);
}
GCScopedPauseStats::GCScopedPauseStats(
	GCStats *, GCInstanceStats *AND_KIND(PauseTypeStats kind))
{
	KEEP(this);
#if RELEASE >= 41
	KEEP(kind);
#endif
}
GCScopedPauseStats::~GCScopedPauseStats()
{
	KEEP(this);
}

struct GC {
	Rendezvous world;
	uint8_t type, cause;
	const char *steps;
	int count, tid;

	void pause(int kind);
	void concurrent(bool held);
	void collect(TASK &task);
	PROBED void RunPhases(TASK &task);
	void request();
};

void GC::pause(int kind)
{
	logged.opening();
	{
		GCScopedPauseStats timer(
			nullptr, nullptr AND_KIND(PauseTypeStats(kind)));

		logged.opened();
		work();
		logged.closing();
	}
	logged.closed(phases[kind]);
}

void GC::concurrent(bool held)
{
	stops.closing();
	world.SafepointEnd();
	stops.closed("");
	work();
	if (held) {
		puts("\"held\"");
		for (int read = 0; read != '\n' && read != EOF;)
			read = getchar();
	}
	stops.opening();
	world.SafepointBegin();
	stops.opened();
}

void GC::collect(TASK &task)
{
	static const char kinds[] = "cirx";

	count++;
	stops.opening();
	{
		GCScopedStats timer(nullptr, nullptr);

		stops.opened();
		/* As in G1, every collection looks young until its end. */
		task.collectionType = 1;
		for (const char *step = steps; *step; step++)
			if (const char *kind = strchr(kinds, *step))
				pause((int)(kind - kinds));
			else if (*step == 'w')
				work();
			else if (*step == '-' || *step == 'h')
				concurrent(*step == 'h');
		task.collectionType = type;
		stops.closing();
	}
	stops.closed("");
}

void GC::RunPhases(TASK &task)
{
	/* It lets the world run while it waits for another collection. */
	if (!hurried) {
		world.SafepointEnd();
		world.SafepointBegin();
	}
	if (*steps != '!')
		collect(task);
}

void GC::request()
{
	GCTask task;

	task.reason = cause;
	KEEP(&task);
	world.SafepointBegin();
	if (*steps == '^')
		collect(task);
	else
		RunPhases(task);
	world.SafepointEnd();
}
} // namespace mem

static mem::GC gc;

static void *request(void *)
{
	gc.tid = gettid();
	gc.request();
	return nullptr;
}

static void obey(const char *type, const char *cause, const char *steps)
{
	pthread_t thread;

	gc.type = number_of(type, types);
	gc.cause = number_of(cause, causes);
	gc.steps = steps;
	if (*steps != '&')
		request(nullptr);
	else if (!pthread_create(&thread, nullptr, request, nullptr))
		pthread_join(thread, nullptr);
}

static void hurry(int collections)
{
	hurried = true;
	obey("YOUNG", "Young", "c");
	while (--collections > 0)
		gc.request();
	hurried = false;
}

/* A product build exports little else. */
EXPORTED void Serve()
{
	static char line[256], type[64], cause[64], steps[64];

	setlinebuf(stdout);
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		int words = sscanf(line, "%63s %63s %63s", type, cause, steps);

		if (words == 3) {
			obey(type, cause, steps);
		} else if (words == 2) {
			hurry(atoi(cause));
		} else {
			gc.world.SafepointBegin();
			gc.world.SafepointEnd();
		}
		printf("{\"count\": %d, \"tid\": %d", gc.count, gc.tid);
		logged.print("logged");
		stops.print("stops");
		puts("}");
	}
#ifndef WITHOUT_LOG
	KEEP(") LOS objects, ");
#endif
}
} // namespace SPACE

EXPORTED int main()
{
	SPACE::Serve();
}
