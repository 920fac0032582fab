/* Names CRuby's frames. A code's entries of lines are found by rank: the number
 * of entries that start at or before a position. */
#include "runtimes/ruby/ruby.h"

#define RANK_BITS 7
#define SUBTOTAL_BITS 9

/* It covers 512 positions, with a bit for each at which an entry starts. */
struct rank_block {
	uint32_t rank_before;
	/* For each word of `bits` but the first: the entries before it. */
	uint64_t subtotals;
	uint64_t bits[8];
};

static bool copy_from(const struct text *part, uint64_t offset, void *into,
		      size_t size)
{
	if (offset > part->length || size > part->length - offset)
		return false;
	memcpy(into, part->data + offset, size);
	return true;
}

/* 0 if the table does not reach that far. */
static uint64_t rank_of(const struct text *table, uint64_t position)
{
	uint64_t word, later = position - DIRECT_RANKS;
	struct rank_block block;

	if (position < DIRECT_RANKS)
		return copy_from(table,
				 position / RANKS_PER_WORD * sizeof(word),
				 &word, sizeof(word)) ?
			       word >> position % RANKS_PER_WORD * RANK_BITS &
				       ((1 << RANK_BITS) - 1) :
			       0;
	if (!copy_from(table,
		       DIRECT_RANK_BYTES +
			       later / BLOCK_POSITIONS * sizeof(block),
		       &block, sizeof(block)))
		return 0;
	word = later % BLOCK_POSITIONS / 64;
	return block.rank_before +
	       (word ? block.subtotals >> (word - 1) * SUBTOTAL_BITS &
				((1 << SUBTOTAL_BITS) - 1) :
		       0) +
	       (uint64_t)__builtin_popcountll(block.bits[word]
					      << (63 - later % 64));
}

/* The frame's position is that of its next instruction. */
static bool find_line(const struct sent_code *code, uint64_t position,
		      int32_t *line)
{
	const struct text *entries = &code->parts[CODE_LINES];
	uint64_t entry_bytes = code->facts.line_format;
	uint64_t rank = entries->length > entry_bytes ?
				rank_of(&code->parts[CODE_EXTRA],
					position - (position > 0)) :
				1;

	return rank && copy_from(entries, (rank - 1) * entry_bytes, line,
				 sizeof(*line));
}

bool ruby_name_frame(const struct frame_query *query, struct text *names)
{
	const struct sent_code *code = query->code;
	int32_t line;

	if (!code || !find_line(code, (uint64_t)query->frame.position, &line) ||
	    !frame_add_file_and_line(names, &code->parts[CODE_FILE], line))
		return false;
	/* "<main>" lies in the library's file, on a page that a fork may not
	 * have mapped. */
	if (!frame_add_bytes(names, &code->parts[CODE_FUNCTION]))
		text_add_char(names, '?');
	text_add_char(names, '\0');
	return true;
}

/* All zeroes for a version whose frames are not known. */
struct ruby_frames ruby_frames_of(int version)
{
	if (!version || version > VERSION_NUMBER(4, 0))
		return (struct ruby_frames){ 0 };
	return (struct ruby_frames){
		.frame_bytes = version == VERSION_NUMBER(3, 1) ||
					       version == VERSION_NUMBER(3, 2) ?
				       64 :
				       56,
		.line_bytes = version < VERSION_NUMBER(3, 1) ? 8 : 12,
		.has_old_strings = version < VERSION_NUMBER(3, 2),
	};
}
