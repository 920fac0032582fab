/* The USDT probes that a file's notes describe. */
#pragma once

#include "binary/binary.h"
#include "binary/instruction.h"

struct usdt_probe {
	uint64_t address;
	uint64_t semaphore; /* 0 if it has none. */
	/* The first. It is of kind OPERAND_NONE if a handler cannot read it. */
	struct operand argument;
};

typedef VECTOR(struct usdt_probe) usdt_list;

void binary_usdt_probes(struct binary *binary, const char *provider,
			const char *name, usdt_list *found);
