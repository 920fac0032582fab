#include "trace/instances/startup.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/shortage.h"

/* Where there is no sign to go by, age has to do. */
#define USUAL_START (1 * SECOND)
#define FIRST_STACK_WORDS 16

struct examination {
	const struct startup_question *question;
	mapping_list mappings;
	bool readable; /* The next two are known. */
	struct program_layout layout;
	int memory;
	int shortage; /* Its errno, or 0. A shortage voids the verdict. */
};

static void note_error(struct examination *exam, int error)
{
	if (is_shortage(error))
		exam->shortage = error;
}

static uint64_t file_offset_of(const struct mapping_record *mapping)
{
	return mapping->page_offset * (uint64_t)getpagesize();
}

static uint64_t address_by(const struct mapping_record *mapping,
			   const struct site *site)
{
	return mapping->start + site->offset - file_offset_of(mapping);
}

static bool covers(const struct mapping_record *mapping, uint64_t address)
{
	return mapping->executable && address >= mapping->start &&
	       address < mapping->end;
}

static bool is_of_the_file(const struct examination *exam,
			   const struct mapping_record *mapping)
{
	return !memcmp(&mapping->file, &exam->question->mapping->file,
		       sizeof(mapping->file));
}

/* Where the process can run the site from the file, or 0. */
static uint64_t find_site(const struct examination *exam,
			  const struct site *site)
{
	VECTOR_FOREACH(mapping, &exam->mappings)
		if (is_of_the_file(exam, mapping) &&
		    covers(mapping, address_by(mapping, site)))
			return address_by(mapping, site);
	return 0;
}

/* The kernel maps a program's code before any other. */
static bool program_has_lost_its_code(const struct examination *exam)
{
	bool has_other_code = false;

	VECTOR_FOREACH(mapping, &exam->mappings) {
		if (mapping->executable && is_of_the_file(exam, mapping))
			return false;
		has_other_code |= mapping->executable;
	}
	return has_other_code && exam->question->mapping->is_of_program &&
	       !exam->question->mapping->executable;
}

/* Whether other code has taken the site's place. If not, the loader has yet to
 * map that part of the file. */
static bool has_moved(const struct examination *exam, const struct site *site)
{
	uint64_t expected = address_by(exam->question->mapping, site);

	VECTOR_FOREACH(mapping, &exam->mappings)
		if (!is_of_the_file(exam, mapping) && covers(mapping, expected))
			return true;
	return program_has_lost_its_code(exam);
}

static enum startup_verdict check_sites(const struct examination *exam,
					struct problem *problem)
{
	const struct plan *plan = exam->question->plan;

	for (uint32_t i = 0; i < plan->site_count; i++) {
		if (find_site(exam, &plan->sites[i]))
			continue;
		if (!has_moved(exam, &plan->sites[i]))
			return STARTUP_GOING_ON;
		problem_set(problem, CODE_HAS_MOVED);
		return STARTUP_UNSAFE;
	}
	return STARTUP_OVER;
}

static bool is_in_the_program(const struct program_layout *layout,
			      uint64_t address)
{
	return address >= layout->code_start && address < layout->code_end;
}

/* Valgrind is a static program that maps the one to run, and translates it. */
static bool is_translated(const struct program_layout *layout, uint32_t tid,
			  uint64_t code)
{
	return !layout->has_loader && !is_in_the_program(layout, code) &&
	       !procfs_runs_a_loader(tid);
}

bool runs_translated(uint32_t tid, uint64_t code)
{
	struct program_layout layout;

	return procfs_program_layout(tid, &layout) &&
	       is_translated(&layout, tid, code);
}

/* On arm64, a saved return address may have a signature in its upper bits. */
static uint64_t without_signature(uint64_t word)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = word;

	/* xpaclri, which a CPU without pointer authentication passes over. */
	__asm__("hint #7" : "+r"(link));
	word = link;
#endif
	return word;
}

/* The loader runs every library's constructors, and then jumps to the program's
 * entry. The first call from there leaves a return address into the program at
 * the very top of the stack. Before that, only the entry itself and the program
 * headers, in the first page, are pointed to from there. */
static bool has_left_the_loader(const struct examination *exam)
{
	const struct program_layout *layout = &exam->layout;
	uint64_t words[FIRST_STACK_WORDS];

	if (!layout->has_loader)
		return true;
	if (!procfs_read_memory(exam->memory,
				layout->stack_start - sizeof(words), words,
				sizeof(words)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		uint64_t word = without_signature(words[i]);

		if (is_in_the_program(layout, word) && word != layout->entry &&
		    (word > layout->entry ||
		     word - layout->code_start >= (uint64_t)getpagesize()))
			return true;
	}
	return false;
}

static bool flag_is_set(const struct examination *exam)
{
	const struct plan *plan = exam->question->plan;
	uint64_t bias = find_site(exam, plan->sites) - plan->sites->address;
	uint8_t flag = 0;

	procfs_read_memory(exam->memory, bias + plan->startup.flag, &flag, 1);
	return flag == 1;
}

static bool has_started(const struct examination *exam)
{
	const struct startup_question *question = exam->question;
	const struct startup *startup = &question->plan->startup;

	if (exam->readable && startup->flag)
		return flag_is_set(exam);
	if (question->age >= SLOWEST_START)
		return true;
	if (exam->readable && !has_left_the_loader(exam))
		return false;
	return (exam->readable && !startup->copies_code) ||
	       question->age >= USUAL_START;
}

static enum startup_verdict watch_start(struct examination *exam,
					struct problem *problem)
{
	const struct startup_question *question = exam->question;

	exam->memory = procfs_open_memory(question->tid);
	note_error(exam, -exam->memory);
	errno = 0;
	exam->readable = procfs_program_layout(question->tid, &exam->layout);
	note_error(exam, errno);
	if (exam->readable &&
	    is_translated(&exam->layout, question->tid,
			  find_site(exam, question->plan->sites))) {
		problem_set(problem,
			    "it runs under Valgrind or another translator, "
			    "which a breakpoint would crash; run it natively");
		return STARTUP_UNSAFE;
	}
	exam->readable &= exam->memory >= 0;
	return has_started(exam) ? STARTUP_OVER : STARTUP_GOING_ON;
}

static enum startup_verdict list_and_check_sites(struct examination *exam,
						 struct problem *problem)
{
	const struct startup_question *question = exam->question;

	exam->mappings.count = 0;
	note_error(exam, -kernel_list_mappings(question->kernel,
					       question->mapping->process.pid,
					       question->tid, &exam->mappings));
	return check_sites(exam, problem);
}

static bool is_a_worker(struct examination *exam)
{
	const struct startup_question *question = exam->question;
	const char *title = runtimes[question->plan->runtime]->worker_title;
	bool is_worker;
	char *command;

	errno = 0;
	command = procfs_command(question->tid);
	note_error(exam, errno);
	is_worker = command && !strncmp(command, title, strlen(title));
	free(command);
	return is_worker;
}

/* The loader turns a shadow stack on, so this too comes after the start. */
static enum startup_verdict check_shadow_stack(struct examination *exam,
					       struct problem *problem)
{
	errno = 0;
	if (!plan_probes_a_call(exam->question->plan) ||
	    !procfs_has_shadow_stack(exam->question->tid)) {
		note_error(exam, errno);
		return STARTUP_OVER;
	}
	problem_set(problem,
		    "it has a shadow stack, and a probe on one of its calls "
		    "could crash it; start it without glibc.cpu.hwcaps=SHSTK");
	return STARTUP_UNSAFE;
}

enum startup_verdict startup_judge(const struct startup_question *question,
				   struct problem *problem)
{
	struct examination exam = { .question = question, .memory = -1 };
	enum startup_verdict verdict = list_and_check_sites(&exam, problem);

	if (verdict == STARTUP_OVER && question->plan->startup.only_workers &&
	    !is_a_worker(&exam))
		verdict = STARTUP_NOT_A_WORKER;
	if (verdict == STARTUP_OVER && !question->known_over) {
		verdict = watch_start(&exam, problem);
		/* The code may have moved since the first list. */
		if (verdict == STARTUP_OVER)
			verdict = list_and_check_sites(&exam, problem);
	}
	if (verdict == STARTUP_OVER)
		verdict = check_shadow_stack(&exam, problem);
	if (exam.memory >= 0)
		close(exam.memory);
	VECTOR_FREE(&exam.mappings);
	return explain_shortage(exam.shortage, problem) ? STARTUP_UNKNOWN :
							  verdict;
}

/* A process that has moved its code keeps the file's first page where it was.
 */
static bool bias_by_first_page(const struct examination *exam,
			       const struct plan *plan, uint64_t *bias)
{
	bool found = false;

	VECTOR_FOREACH(mapping, &exam->mappings) {
		if (!is_of_the_file(exam, mapping) || mapping->page_offset ||
		    mapping->start > exam->question->mapping->start)
			continue;
		*bias = mapping->start - plan->first_address;
		found = true;
	}
	return found;
}

/* The mapping that is given may be a second one of some other part of the file,
 * as V8 makes of its built-in functions. */
bool find_load_bias(const struct kernel *kernel, uint32_t tid,
		    const struct mapping_record *mapping,
		    const struct plan *plan, uint64_t *bias)
{
	struct startup_question question = { .mapping = mapping };
	struct examination exam = { .question = &question };
	struct site known =
		plan->site_count ?
			plan->sites[0] :
			(struct site){ .offset = plan->code.offset,
				       .address = plan->code.address };
	uint64_t address = address_by(mapping, &known);
	bool found;

	if (!covers(mapping, address)) {
		kernel_list_mappings(kernel, mapping->process.pid, tid,
				     &exam.mappings);
		address = find_site(&exam, &known);
	}
	*bias = address - known.address;
	found = address || bias_by_first_page(&exam, plan, bias);
	VECTOR_FREE(&exam.mappings);
	return found;
}
