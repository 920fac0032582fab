/* Allocation that ends the program when it fails, and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define STRINGIFY(macro) STRINGIFY_AS_IS(macro)
#define STRINGIFY_AS_IS(text) #text
#define CONTAINER_OF(pointer, type, member) \
	((type *)((char *)(pointer)-offsetof(type, member)))

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));

/* Makes *slot an owned copy of text, or NULL. Says whether that changed it. */
bool string_replace(char **slot, const char *text);

/* A growable array. All zeroes is an empty one. */
#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

void *vector_with_room(void *items, size_t count, size_t *capacity,
		       size_t item_size) __attribute__((returns_nonnull));

#define VECTOR_PUSH(vector, item)                                              \
	do {                                                                   \
		(vector)->items = vector_with_room(                            \
			(vector)->items, (vector)->count, &(vector)->capacity, \
			sizeof(__typeof__(*(vector)->items)));                 \
		(vector)->items[(vector)->count] = (item);                     \
		(vector)->count++;                                             \
	} while (0)

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their arguments. */
#define VECTOR_FOREACH(item, vector)                               \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     item && item < (vector)->items + (vector)->count; item++)

#define VECTOR_FREE(vector)                               \
	do {                                              \
		free((vector)->items);                    \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

/* TAILQ_FOREACH for a body that may remove the current item. */
#define LIST_FOREACH_SAFELY(item, head, link)                        \
	for (__typeof__((head)->tqh_first) item = (head)->tqh_first, \
					   following;                \
	     item && (following = item->link.tqe_next, 1); item = following)
/* NOLINTEND(bugprone-macro-parentheses) */
