#include "binary/references.h"

#include "binary/arch/arch.h"
#include "binary/unwind.h"

/* A constant, or a reference to an address in [low, high). */
struct wanted {
	bool is_constant;
	enum reference_kind kind;
	uint64_t low;
	uint64_t high;
};

static struct wanted constant_of(uint64_t value)
{
	return (struct wanted){ .is_constant = true, .low = value };
}

static struct wanted reference_to(uint64_t address, enum reference_kind kind)
{
	return (struct wanted){ false, kind, address, address + 1 };
}

static bool may_have(const struct binary *binary,
		     const struct function *function, struct wanted wanted)
{
	size_t size = function->end - function->start;
	const struct raw_code code = { binary_bytes(binary, function->start,
						    size),
				       size, function->start };

	if (!binary->arch)
		return false;
	if (wanted.is_constant)
		return binary->arch->scan_constant(&code, (uint32_t)wanted.low);
	return binary->arch->scan_references(&code, wanted.kind, wanted.low,
					     wanted.high);
}

bool function_may_hold(const struct binary *binary,
		       const struct function *function, uint32_t constant)
{
	return may_have(binary, function, constant_of(constant));
}

static void find_all(struct binary *binary, struct wanted wanted,
		     function_list *found)
{
	binary_read_functions(binary);
	VECTOR_FOREACH(function, &binary->functions)
		if (may_have(binary, function, wanted))
			VECTOR_PUSH(found, function);
}

void functions_that_may_hold(struct binary *binary, uint32_t constant,
			     function_list *found)
{
	find_all(binary, constant_of(constant), found);
}

void functions_that_may_use_address(struct binary *binary, uint64_t address,
				    function_list *found)
{
	find_all(binary, reference_to(address, REFERENCE_DATA), found);
	if (binary->fixed_address)
		find_all(binary, constant_of(address), found);
}

void functions_that_may_call(struct binary *binary, uint64_t entry,
			     function_list *found)
{
	find_all(binary, reference_to(entry, REFERENCE_CALL), found);
}

void functions_that_may_jump_into(struct binary *binary,
				  const struct function *target,
				  function_list *found)
{
	find_all(binary,
		 (struct wanted){ false, REFERENCE_JUMP, target->start,
				  target->end },
		 found);
}

static bool goes_to(struct binary *binary, const struct function *function,
		    struct wanted wanted)
{
	struct instruction instruction;

	if (!may_have(binary, function, wanted))
		return false;
	for (uint64_t at = function->start;
	     at < function->end && binary_decode(binary, at, &instruction);
	     at += instruction.size) {
		uint64_t destination = direct_destination(&instruction);

		if (destination >= wanted.low && destination < wanted.high &&
		    (wanted.kind == REFERENCE_CALL ||
		     instruction.flow != FLOW_CALL))
			return true;
	}
	return false;
}

bool function_calls(struct binary *binary, const struct function *function,
		    uint64_t entry)
{
	return goes_to(binary, function, reference_to(entry, REFERENCE_CALL));
}

bool function_jumps_inside(struct binary *binary,
			   const struct function *function,
			   const struct function *other)
{
	return goes_to(binary, function,
		       (struct wanted){ false, REFERENCE_JUMP, other->start + 1,
					other->end });
}
