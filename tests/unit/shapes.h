/* Opens a library of hand-written functions from shapes/, which the Makefile
 * puts beside the test, and looks up its labels. */
#pragma once

#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/flow.h"
#include "binary/search.h"
#include "binary/values.h"
#include "runtimes/plan.h"

static struct binary *binary;

static int open_shapes(void **state)
{
	char path[4096];
	struct problem problem;
	struct stat status;
	int fd;

	(void)state;
	snprintf(path, sizeof(path), "%s.so", program_invocation_name);
	fd = open(path, O_RDONLY);
	if (fd < 0 || fstat(fd, &status))
		return -1;
	binary = binary_open(
		mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0),
		status.st_size, &problem);
	close(fd);
	return binary ? 0 : -1;
}

static uint64_t at(const char *label)
{
	uint64_t address = binary_symbol(binary, label);

	assert_true(address);
	return address;
}

static const struct routine *routine(const char *name)
{
	return routine_at(binary, at(name));
}

/* Expands to the first two arguments of a question in query.h. */
#define IN(name, label) \
	routine(name), routine_instruction(routine(name), at(label))

static void assert_bracket(const char *name, const char *entry,
			   const char *exit)
{
	struct problem problem;
	struct plan plan = { 0 };

	assert_int_equal(plan_add_bracket(&plan, routine(name), 0, 1, &problem),
			 0);
	assert_int_equal(plan.site_count, 2);
	assert_int_equal(plan.sites[0].address, at(entry));
	assert_int_equal(plan.sites[1].address, at(exit));
}

static void assert_operand(const char *text, int kind, int reg, int64_t value)
{
	struct operand operand = binary->arch->parse_usdt_argument(text);

	assert_int_equal(operand.kind, kind);
	assert_int_equal(operand.value, value);
	if (kind == OPERAND_REGISTER || kind == OPERAND_MEMORY)
		assert_int_equal(operand.reg, reg);
}
