#include "trace/instances/stack_namer.h"

#include <sys/param.h>

#include "base/number_map.h"

/* An instance keeps two generations of codes, each of about this size. */
#define GENERATION_BYTES (4 * MIB)
#define BYTES_OF_AN_ENTRY 64

struct named_position {
	int64_t position;
	struct text names; /* Each ends in a NUL. The innermost comes first. */
};

struct known_code {
	struct sent_code sent;
	bool was_sent;
	uint64_t unread_address; /* Of its first part. */
	VECTOR(struct named_position) named;
};

struct code_table {
	struct number_map numbers;
	VECTOR(struct known_code *) codes;
	size_t bytes;
};

struct stack_namer {
	struct kernel *kernel;
	const struct instance *instance;
	struct symbol_use *symbols;
	/* Records that are still in the ring may name the older one's codes. */
	struct code_table newer;
	struct code_table older;
	VECTOR(const char *) frames;
};

struct stack_namer *namer_of(struct subject *subject, struct instance *instance)
{
	if (!instance->namer) {
		instance->namer = xcalloc(1, sizeof(*instance->namer));
		instance->namer->kernel = subject->table->setup.kernel;
		instance->namer->instance = instance;
		instance->namer->symbols = symbols_begin_use(subject, instance);
	}
	return instance->namer;
}

bool namer_is_ready(const struct stack_namer *namer)
{
	return !namer || !symbols_are_being_read(namer->symbols);
}

static void forget_names(struct known_code *code)
{
	VECTOR_FOREACH(named, &code->named)
		text_free(&named->names);
	VECTOR_FREE(&code->named);
}

static void code_table_free(struct code_table *table)
{
	VECTOR_FOREACH(code, &table->codes) {
		forget_names(*code);
		for (size_t i = 0; i < CODE_PARTS; i++)
			text_free(&(*code)->sent.parts[i]);
		free(*code);
	}
	VECTOR_FREE(&table->codes);
	number_map_free(&table->numbers);
	table->bytes = 0;
}

void namer_free(struct stack_namer *namer)
{
	if (!namer)
		return;
	symbols_end_use(namer->symbols);
	code_table_free(&namer->newer);
	code_table_free(&namer->older);
	VECTOR_FREE(&namer->frames);
	free(namer);
}

static struct known_code *find_in(const struct code_table *table, uint64_t id)
{
	uint32_t number = number_map_get(&table->numbers, id);

	return number && number <= table->codes.count ?
		       table->codes.items[number - 1] :
		       NULL;
}

static struct known_code *find_code(const struct stack_namer *namer,
				    uint64_t id)
{
	return find_in(&namer->newer, id) ?: find_in(&namer->older, id);
}

static struct known_code *add_code(struct stack_namer *namer, uint64_t id)
{
	struct code_table *table = &namer->newer;
	struct known_code *code = xcalloc(1, sizeof(*code));

	VECTOR_PUSH(&table->codes, code);
	number_map_set(&table->numbers, id, (uint32_t)table->codes.count);
	table->bytes += sizeof(*code) + BYTES_OF_AN_ENTRY;
	return code;
}

/* A program that makes code without end must not fill the daemon. The handlers
 * then send again whatever they still need. */
static void make_room(struct stack_namer *namer)
{
	if (namer->newer.bytes < GENERATION_BYTES)
		return;
	code_table_free(&namer->older);
	namer->older = namer->newer;
	namer->newer = (struct code_table){ 0 };
	kernel_forget_sent_codes(namer->kernel);
}

/* Says whether that changed the part. Most pieces are ones that it has. */
static bool put_piece(struct text *part, const struct code_piece *piece)
{
	size_t size =
		piece->head.header.length - offsetof(struct code_piece, bytes);
	size_t length = part->length;

	if (piece->offset > length)
		return false;
	if (length <= piece->part_bytes && piece->offset + size <= length &&
	    (!size || !memcmp(part->data + piece->offset, piece->bytes, size)))
		return false;
	part->length = piece->offset;
	text_add_bytes(part, (const char *)piece->bytes, size);
	return true;
}

void namer_add_piece(struct stack_namer *namer, const struct code_piece *piece)
{
	struct known_code *code;
	struct text *part;

	if (piece->part >= CODE_PARTS)
		return;
	code = find_in(&namer->newer, piece->id) ?: add_code(namer, piece->id);
	part = &code->sent.parts[piece->part];
	namer->newer.bytes -= part->capacity;
	if (put_piece(part, piece) ||
	    memcmp(&code->sent.facts, &piece->facts, sizeof(piece->facts)) != 0)
		forget_names(code);
	namer->newer.bytes += part->capacity;
	code->sent.facts = piece->facts;
	code->was_sent = true;
	if (piece->part == CODE_FILE)
		code->unread_address = piece->part_bytes ? 0 : piece->address;
}

const char *namer_type_name(const struct stack_namer *namer, uint64_t id,
			    uint64_t *address)
{
	const struct known_code *code = find_code(namer, id);

	*address = code ? code->unread_address : 0;
	return code && code->sent.parts[CODE_FILE].length ?
		       code->sent.parts[CODE_FILE].data :
		       NULL;
}

/* Returns NULL if the frame cannot be named. */
static const struct text *names_of(struct stack_namer *namer,
				   struct frame_query query)
{
	const struct stack_hooks *hooks =
		&runtimes[query.plan->runtime]->stacks;
	struct known_code *code = find_code(namer, query.frame.code) ?:
					  add_code(namer, query.frame.code);
	struct named_position named = { .position = query.frame.position };

	VECTOR_FOREACH(earlier, &code->named)
		if (earlier->position == named.position)
			return &earlier->names;
	query.code = code->was_sent ? &code->sent : NULL;
	if (!hooks->name_frame(&query, &named.names)) {
		text_free(&named.names);
		return NULL;
	}
	namer->newer.bytes += named.names.capacity + BYTES_OF_AN_ENTRY;
	VECTOR_PUSH(&code->named, named);
	return &code->named.items[code->named.count - 1].names;
}

static void add_frames(struct stack_namer *namer,
		       const struct stack_hooks *hooks,
		       const struct text *names)
{
	if (!names) {
		VECTOR_PUSH(&namer->frames, FRAME_UNKNOWN);
		return;
	}
	for (size_t at = 0; at < names->length;
	     at += strlen(names->data + at) + 1)
		if (namer->frames.count || !hooks->is_collector_frame ||
		    !hooks->is_collector_frame(names->data + at))
			VECTOR_PUSH(&namer->frames, names->data + at);
}

void namer_name_stack(struct stack_namer *namer, const struct stack_part *stack,
		      struct gc_event *event)
{
	struct frame_query query = { .plan = file_plan(namer->instance->file) };
	const struct stack_hooks *hooks =
		&runtimes[query.plan->runtime]->stacks;
	size_t depth =
		(stack->header.length - offsetof(struct stack_part, frames)) /
		sizeof(*stack->frames);
	bool is_broken = false;

	symbols_offer(namer->symbols, &query);
	if (query.plan->symbols.size && !query.symbols)
		return;
	/* Not later, since the frames borrow their text from the tables. */
	make_room(namer);
	namer->frames.count = 0;
	for (size_t i = 0; i < depth; i++) {
		size_t before = namer->frames.count;

		query.frame = stack->frames[i];
		add_frames(namer, hooks, names_of(namer, query));
		is_broken =
			hooks->hides_outermost && namer->frames.count > before;
	}
	if (stack->is_cut || is_broken ||
	    namer->frames.count > MAX_NAMED_FRAMES) {
		namer->frames.count =
			MIN(namer->frames.count, MAX_NAMED_FRAMES - 1);
		VECTOR_PUSH(&namer->frames, FRAME_CUT);
	}
	frames_reverse(namer->frames.items, namer->frames.count);
	event->frames = namer->frames.items;
	event->depth = namer->frames.count;
	if (event->depth && !frame_is_a_mark(event->frames[event->depth - 1]))
		event->where = event->frames[event->depth - 1];
	event->origin = stack_origin(hooks, event->frames, event->depth);
}
