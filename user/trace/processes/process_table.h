/* The processes in scope, each from one exec to the next. Private to trace/:
 * targets.c keeps the table, discovery.c learns of processes and their files,
 * watch.c observes their runtimes, sampling.c polls those, and hot.c gives
 * single processes probes of their own. */
#pragma once

#include "trace/processes/launch.h"
#include "trace/instances/instance.h"
#include "trace/tracer.h"

#define PROCESSES_PER_USER 16384
#define MOST_PINS 4096

struct target {
	struct process_key key;
	TAILQ_ENTRY(target) link;
	uint32_t uid;
	bool is_root;	 /* Named by -p, or the command. */
	int64_t started; /* Since 1970. */
	int64_t born;  /* When this program began in it; 0 if before gctrace. */
	int64_t ended; /* 0 while it runs. */
	char *command;
	char *cgroups;
	int64_t rss_bytes;

	/* Those of its files that hold a runtime, or may. */
	VECTOR(struct file *) files;
	bool is_early; /* It was there before tracing began. */
	bool looking;  /* A worker is reading about it. */
	bool hung;
	bool mappings_stale;
	int64_t looked_at;
	int64_t next_look; /* For a new title. */
	uint64_t code_pages;
	uint64_t cgroup_id;
	int censuses_missed;

	VECTOR(struct observation *) observations;
	VECTOR(struct pin *) pins;
	bool began_by_exec; /* While gctrace watched. */
	bool first_thread_gone;
	bool left_out;
	bool forked;  /* From a process with the same program. */
	bool matched; /* It passed the filters once, and so stays traced. */
	bool named;   /* As one that cannot be traced. */
	bool over_limit;
};

TAILQ_HEAD(target_list, target);

struct targets {
	const struct tracer_options *options;
	struct kernel *kernel;
	struct workers *workers;
	struct files *files;
	struct reporter reporter;
	uint32_t analyst_pid;
	bool whole_host;
	int64_t live_since; /* 0 until events flow. */
	bool stopping;
	uint32_t told_of_no_places; /* A bit for each runtime. */
	/* Reads the ring of forks, execs and exits. */
	void (*catch_up)(struct targets *targets);

	struct index by_key;
	struct index by_pid; /* Those that run. */
	struct target_list running;
	struct target_list ending; /* Their last records may be in the ring. */
	int roots_running;
	struct index users;
	int64_t next_look; /* The earliest of any target's. */
	int pin_count;
	/* Processes of hot runtimes that a whole-host run does not trace. */
	struct {
		size_t count;
		size_t told;
		uint32_t runtime;
	} left_out;
	bool has_forks;	      /* That are not announced yet. */
	bool has_interrupted; /* A running process's observation has ended. */
};

/* targets.c */
void targets_init(struct targets *targets);
void targets_free(struct targets *targets);
struct target *targets_find(const struct targets *targets,
			    const struct process_key *key);
struct target *targets_with_pid(const struct targets *targets, uint32_t pid);
/* Whether a later program or process has that PID already. */
bool targets_know_successor(const struct targets *targets,
			    const struct process_key *key);
/* Ends the process's previous program, or the PID's previous process. */
struct target *targets_add(struct targets *targets,
			   const struct process_key *key, uint32_t uid,
			   int64_t now);
void target_end(struct targets *targets, struct target *target, int64_t when);
void target_free(struct targets *targets, struct target *target);
/* Takes over a use of the file. */
void target_add_file(struct targets *targets, struct target *target,
		     struct file *file);
struct observation *target_observation(const struct target *target,
				       uint32_t runtime);
bool target_passes_filters(const struct targets *targets,
			   const struct target *target);

/* discovery.c */
void discovery_on_lifecycle(struct targets *targets,
			    const struct lifecycle_record *record);
/* Has a worker read its description and, if asked, what it maps. */
void discovery_look_at(struct targets *targets, struct target *target,
		       bool at_mappings);
/* Lists every process, and mends whatever the events missed. */
int discovery_take_census(struct targets *targets, struct problem *problem);
int discovery_add_root(struct targets *targets, uint32_t pid,
		       struct problem *problem);
/* For one that hit a probe although its fork or exec event was lost. */
struct target *discovery_adopt_unheard_of(struct targets *targets,
					  const struct process_key *key,
					  int64_t seen_at);
void discovery_look_again_by(struct targets *targets, struct target *target,
			     int64_t when);
void discovery_look_again_where_due(struct targets *targets);
/* Whether the processes that were there at the start have their probes. */
bool discovery_has_settled(const struct targets *targets);
enum readiness discovery_readiness(const struct targets *targets, uint32_t pid);

/* watch.c */
/* Brings its observations in line with its files and its description. */
void watch_update(struct targets *targets, struct target *target);
void watch_update_users_of(struct targets *targets, const struct file *file);
void watch_on_record(struct targets *targets, const struct pause_record *record,
		     size_t size);
void watch_read_images(struct targets *targets);
/* Announces forked processes that have lived for that long. */
void watch_announce_older_than(struct targets *targets, int64_t age);
/* Closes what has ended, once its records are all in; or now, if forced. */
void watch_close_ended(struct targets *targets, bool force);

/* sampling.c */
void sampling_poll_if_due(struct targets *targets,
			  struct observation *observation);
/* Reports what the handlers have counted, without the target's memory. */
void sampling_poll_image(struct targets *targets,
			 struct observation *observation,
			 const struct image *image, int64_t now);
/* Polls every observation, and waits for that. */
void sampling_take_last(struct targets *targets);

/* hot.c */
/* Says whether the process has the file's probes, and sets about it if not.
 * *obstacle is why it cannot have them, or NULL. */
bool hot_ensure_probes(struct targets *targets, struct target *target,
		       struct file *file, const char **obstacle);
bool hot_is_placing(const struct target *target);
/* Those of a process that has ended, or of a file that is being let go. */
void hot_remove_stale_probes(struct target *target);
void hot_watch_cost(struct observation *observation, uint64_t hits);
