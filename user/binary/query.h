/* The questions that locators ask about code. Each has the same answer on every
 * architecture, however many instructions the compiler spent on it. */
#pragma once

#include "binary/routine.h"

/* Calls */

/* Where a call or jump ends up, through the PLT and the GOT. */
struct reference destination_of(const struct routine *routine,
				const struct instruction *instruction);
/* The address that the instruction calls. 0 if it is no call, or an import. */
uint64_t callee_of(const struct routine *routine,
		   const struct instruction *instruction);
bool is_call_to(const struct routine *routine,
		const struct instruction *instruction, uint64_t callee);
/* Whether it calls or jumps to an address that a register holds. */
bool goes_through_a_register(const struct instruction *instruction);
/* Gives a C argument of a call or tail call, counted from 0, if that is sure to
 * be a constant or an address. */
bool call_argument(const struct routine *routine,
		   const struct instruction *call, int position,
		   int64_t *value);
/* The same for an argument that is sure to be the address of a part of what the
 * routine's own first argument points to. Gives that part's offset. */
bool call_argument_is_part(const struct routine *routine,
			   const struct instruction *call, int position,
			   int64_t *offset);

/* Constants and addresses */

/* The address in the file that the instruction finishes computing, or 0. */
uint64_t address_taken(const struct routine *routine,
		       const struct instruction *instruction);
/* The string at that address, or NULL. */
const char *string_taken(const struct routine *routine,
			 const struct instruction *instruction);
/* Whether it uses that constant, takes that address, or accesses it. */
bool instruction_mentions(const struct routine *routine,
			  const struct instruction *instruction,
			  uint64_t value);
bool routine_mentions(const struct routine *routine, uint64_t value);

/* Memory */

struct access {
	/* A global's address, or a field's offset from the base register. */
	int64_t at;
	uint8_t size; /* One access can cover several fields. */
	bool reads;
	bool writes;
	bool is_move; /* A plain load or store, with no arithmetic. */
	/* The base of a field, and the register that a load fills. Compare them
	 * or hand them to plan.h: their numbers depend on the architecture. */
	uint8_t base;
	uint8_t loaded;
	bool base_is_first_argument;
};

/* Each returns false unless the instruction makes an access of that kind. A
 * field is anything at a fixed offset from a register, except on the stack. */
bool global_access(const struct routine *routine,
		   const struct instruction *instruction,
		   struct access *access);
bool field_access(const struct routine *routine,
		  const struct instruction *instruction, struct access *access);
/* A field of what the routine's first argument points to. Its offset counts
 * from that argument, even if the code gets there in several steps. */
bool argument_field_access(const struct routine *routine,
			   const struct instruction *instruction,
			   struct access *access);
bool access_covers(const struct access *access, int64_t at, int size);

/* What a plain store stores. */
bool stores_constant(const struct routine *routine,
		     const struct instruction *instruction, int64_t *constant);
bool stores_argument(const struct routine *routine,
		     const struct instruction *instruction, int position);
bool stores_call_result(const struct routine *routine,
			const struct instruction *instruction);
/* Whether it finishes adding 1 to a field, or to one in an array's element. */
bool increments_field(const struct routine *routine,
		      const struct instruction *instruction,
		      struct access *access);

enum bit_effect {
	LEAVES_BIT,
	SETS_BIT,
	CLEARS_BIT
};

/* What the instruction is sure to do to one flag among bit fields: that bit of
 * the byte at that offset from a register. */
enum bit_effect effect_on_bit(const struct routine *routine,
			      const struct instruction *instruction,
			      int64_t offset, uint8_t bit);

/* Conditions */

struct condition {
	bool is_mask; /* It tests bits, and does not compare. */
	int64_t constant;
	uint8_t size; /* Of what is tested, in bytes. */
	bool is_field;
	int64_t offset; /* Of that field. */
};

/* Returns false unless the instruction tests a value against a constant. On
 * arm64 it can be the branch itself; otherwise the branch follows. */
bool branch_condition(const struct routine *routine,
		      const struct instruction *instruction,
		      struct condition *condition);

/* Switches (switch.c) */

/* A switch that the compiler has made into a table. */
struct switch_table {
	const struct routine *routine;
	const struct instruction *use;
	size_t cases; /* SIZE_MAX if the check of the range was not found. */
	/* The field that it switches on. The size is 0 if it is no field. */
	int64_t field_offset;
	uint8_t field_size;
};

/* Returns false unless the instruction yields a table's entry, or jumps by
 * one. An entry may need more steps, so try each instruction that does. */
bool switch_at(const struct routine *routine,
	       const struct instruction *instruction,
	       struct switch_table *table);
/* The string that a case gives, or NULL. */
const char *switch_string(const struct switch_table *table, size_t number);

/* Getters (getter.c) */

/* Finds the offset of the field that a small function returns, in the structure
 * that holds it. For a bit field it is that of the 32 bits around it. */
bool returned_field(struct binary *binary, uint64_t entry, int64_t *offset);

#define LONGEST_LOAD_CHAIN 6

/* The way to a word. The first load is from an address in the file. Each later
 * one is from an offset to what the one before it gave. */
struct load_chain {
	uint64_t length;
	uint64_t offsets[LONGEST_LOAD_CHAIN];
};

/* Finds the loads by which a small function gets from a global to the word that
 * it returns. False if it does more than load, or has several such ways. */
bool returned_chain(struct binary *binary, uint64_t entry,
		    struct load_chain *chain);
