#include "runtimes/ruby/objects.h"

#include <string.h>
#include <sys/param.h>

#define WORD sizeof(uint64_t)
#define MAX_ANCESTORS 256

#define STRING_IS_APART (1U << 13)
#define STRING_LENGTH 16
#define STRING_TEXT 24
/* Up to 3.1 a short string has its length in its flags, and its text here. */
#define OLD_LENGTH_SHIFT 14
#define OLD_LENGTH_MASK 31
#define OLD_SHORT_TEXT 16

#define FIRST_FIELD 16
#define LAST_FIELD 320

/* Up to 3.1 a class's variables are in a hash table. */
#define CLASS_EXTENSION 24
#define EXTENSION_TABLE 8
#define TABLE_FIRST 32
#define TABLE_END 40
#define TABLE_ENTRIES 48
/* In 3.2 they are in an array, and its shape says which is where. */
#define CLASS_VARIABLES 32
#define LAST_FIELD_OF_VM 1024
#define MAX_VARIABLES 1024

static enum ruby_type type_of(const struct ruby_memory *memory, uint64_t object)
{
	return is_pointer(object) ?
		       word_at(memory->reader, object) & TYPE_MASK :
		       T_NONE;
}

/* Adds at most LONGEST_TYPE_NAME bytes, and says whether that was a string. */
static bool add_string(const struct ruby_memory *memory, uint64_t object,
		       struct text *text)
{
	const struct memory_reader *reader = memory->reader;
	uint64_t flags = word_at(reader, object);
	uint64_t length = word_at(reader, object + STRING_LENGTH);
	uint64_t start = object + STRING_TEXT;
	char bytes[LONGEST_TYPE_NAME];

	if (flags & STRING_IS_APART) {
		start = word_at(reader, start);
	} else if (memory->version < VERSION_NUMBER(3, 2)) {
		length = flags >> OLD_LENGTH_SHIFT & OLD_LENGTH_MASK;
		start = object + OLD_SHORT_TEXT;
	}
	length = MIN(length, sizeof(bytes));
	if (type_of(memory, object) != T_STRING ||
	    !reader->read(reader, start, bytes, length) ||
	    memchr(bytes, '\0', length))
		return false;
	text_add_bytes(text, bytes, length);
	return true;
}

static bool reads(const struct ruby_memory *memory, uint64_t object,
		  const char *expected)
{
	struct text text = { 0 };
	bool same = add_string(memory, object, &text) &&
		    !strcmp(text_string(&text), expected);

	text_free(&text);
	return same;
}

struct variable {
	uint64_t id;
	uint64_t value;
};

typedef VECTOR(struct variable) variable_list;

static void list_from_table(const struct memory_reader *reader, uint64_t class,
			    variable_list *variables)
{
	uint64_t table =
		word_at(reader, word_at(reader, class + CLASS_EXTENSION) +
					EXTENSION_TABLE);
	uint64_t entries = word_at(reader, table + TABLE_ENTRIES);
	uint64_t end = word_at(reader, table + TABLE_END);
	struct {
		uint64_t hash;
		struct variable variable;
	} entry;

	for (uint64_t i = word_at(reader, table + TABLE_FIRST);
	     i < end && variables->count < MAX_VARIABLES &&
	     reader->read(reader, entries + i * sizeof(entry), &entry,
			  sizeof(entry));
	     i++)
		VECTOR_PUSH(variables, entry.variable);
}

/* Each shape adds one variable to those of its parent. */
static void list_from_shapes(const struct ruby_classes *classes, uint64_t class,
			     variable_list *variables)
{
	const struct memory_reader *reader = classes->memory.reader;
	uint64_t values = word_at(reader, class + CLASS_VARIABLES);
	struct {
		uint64_t edges, id;
		uint32_t count, capacity, kind, parent;
	} shape = { .parent = (uint32_t)(word_at(reader, class) >> 32) };

	while (shape.parent && variables->count < MAX_VARIABLES &&
	       reader->read(reader,
			    classes->shapes + shape.parent * sizeof(shape),
			    &shape, sizeof(shape)) &&
	       shape.count)
		VECTOR_PUSH(variables,
			    ((struct variable){
				    shape.id,
				    word_at(reader, values + (shape.count - 1) *
								     WORD) }));
}

static variable_list variables_of(const struct ruby_classes *classes,
				  uint64_t class)
{
	variable_list variables = { 0 };

	if (classes->memory.version < VERSION_NUMBER(3, 2))
		list_from_table(classes->memory.reader, class, &variables);
	else
		list_from_shapes(classes, class, &variables);
	return variables;
}

static uint64_t name_of(const struct ruby_classes *classes, uint64_t class)
{
	variable_list variables;
	uint64_t name = 0;

	if (classes->memory.version >= VERSION_NUMBER(3, 3))
		return word_at(classes->memory.reader, class + classes->name);
	variables = variables_of(classes, class);
	VECTOR_FOREACH(variable, &variables)
		if (variable->id == classes->name)
			name = variable->value;
	VECTOR_FREE(&variables);
	return name;
}

static bool names_fit(const struct ruby_classes *classes,
		      const struct ruby_landmarks *landmarks)
{
	return reads(&classes->memory,
		     name_of(classes, landmarks->object_class), "Object") &&
	       reads(&classes->memory,
		     name_of(classes, landmarks->string_class), "String");
}

static bool learn_variable(struct ruby_classes *classes,
			   const struct ruby_landmarks *landmarks)
{
	variable_list variables =
		variables_of(classes, landmarks->object_class);
	bool found = false;

	for (size_t i = 0; !found && i < variables.count; i++) {
		classes->name = variables.items[i].id;
		found = reads(&classes->memory, variables.items[i].value,
			      "Object") &&
			names_fit(classes, landmarks);
	}
	VECTOR_FREE(&variables);
	return found;
}

static bool learn_names(struct ruby_classes *classes,
			const struct ruby_landmarks *landmarks)
{
	int version = classes->memory.version;

	if (version < VERSION_NUMBER(3, 2))
		return learn_variable(classes, landmarks);
	for (uint64_t at = 0;
	     version == VERSION_NUMBER(3, 2) && at < LAST_FIELD_OF_VM;
	     at += WORD) {
		classes->shapes =
			word_at(classes->memory.reader, landmarks->vm + at);
		if (learn_variable(classes, landmarks))
			return true;
	}
	for (classes->name = FIRST_FIELD;
	     version > VERSION_NUMBER(3, 2) && classes->name < LAST_FIELD;
	     classes->name += WORD)
		if (names_fit(classes, landmarks))
			return true;
	return false;
}

static uint64_t superclass_of(const struct ruby_classes *classes,
			      uint64_t class)
{
	return ruby_real_class(classes, word_at(classes->memory.reader,
						class + classes->superclass));
}

bool ruby_learn_classes(const struct ruby_memory *memory,
			const struct ruby_landmarks *landmarks,
			struct ruby_classes *classes)
{
	*classes = (struct ruby_classes){ .memory = *memory };
	for (classes->superclass = FIRST_FIELD;
	     landmarks->standard_error && classes->superclass < LAST_FIELD;
	     classes->superclass += WORD)
		if (superclass_of(classes, landmarks->zero_division_error) ==
		    landmarks->standard_error)
			return learn_names(classes, landmarks);
	return false;
}

uint64_t ruby_real_class(const struct ruby_classes *classes, uint64_t class)
{
	const struct ruby_memory *memory = &classes->memory;
	uint64_t is_singleton =
		1U << (memory->version < VERSION_NUMBER(3, 4) ? 12 : 13);

	for (int i = 0; i < MAX_ANCESTORS; i++) {
		enum ruby_type type = type_of(memory, class);

		if (type != T_CLASS && type != T_ICLASS)
			break;
		if (type == T_CLASS &&
		    !(word_at(memory->reader, class) & is_singleton))
			return class;
		class = word_at(memory->reader, class + classes->superclass);
	}
	return 0;
}

/* Classes without a name, as Struct.new makes, go by their named ancestor. */
void ruby_add_class_name(const struct ruby_classes *classes, uint64_t class,
			 struct text *text)
{
	struct text name = { 0 };
	int steps = 0;

	while (steps < MAX_ANCESTORS && class &&
	       !add_string(&classes->memory, name_of(classes, class), &name)) {
		class = superclass_of(classes, class);
		steps++;
	}
	text_addf(text, steps ? "(anonymous %s)" : "%s",
		  name.length ? text_string(&name) : "class");
	text_free(&name);
}
