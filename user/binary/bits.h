/* Finds the stores that set or clear one flag among a structure's bit
 * fields. */
#pragma once

#include "binary/routine.h"

enum bit_effect {
	LEAVES_BIT,
	SETS_BIT,
	CLEARS_BIT
};

/* What the instruction is sure to do to that bit of the byte at that offset
 * from a register. */
enum bit_effect effect_on_bit(const struct routine *routine,
			      const struct instruction *instruction,
			      int64_t offset, uint8_t bit);
