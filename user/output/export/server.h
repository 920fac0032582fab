/* Serves one page over HTTP, on the event loop. No client can hold the loop up,
 * or take more than a fixed share of descriptors and memory. */
#pragma once

#include <event2/event.h>

#include "base/text.h"

struct endpoint {
	char host[256]; /* Empty for every interface. */
	char port[8];
};

/* "[HOST:]PORT", where an IPv6 address is in brackets. A bare port means
 * loopback. */
bool endpoint_parse(const char *string, struct endpoint *endpoint);

typedef void page_fn(void *context, struct text *page);

struct server;

/* A client that makes no progress for timeout_ns is closed. */
struct server *server_new(struct event_base *base,
			  const struct endpoint *endpoint, int64_t timeout_ns,
			  page_fn *write_page, void *context,
			  struct problem *problem);
void server_free(struct server *server);
/* With the port that the kernel chose, if 0 was asked for. */
const char *server_url(const struct server *server);
