#include "output/export/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <malloc.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

#define PATH "/metrics"
#define MAX_CONNECTIONS 64
#define LONGEST_REQUEST 16384
#define SWEEPS_PER_TIMEOUT 10
/* A page is sent again for this many times as long as it took to write, so that
 * frequent scrapes cannot take over the event loop. */
#define PAGE_REUSE_FACTOR 20

struct server {
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *resume;
	struct event *sweep;
	struct timeval sweep_period;
	page_fn *write_page;
	void *context;
	struct evbuffer *page; /* Replies share its memory. */
	int64_t page_is_good_until;
	/* libevent 2.1 has no limit on connections. Here each new one ends the
	 * one that came so many before it. Each entry holds a reference, which
	 * keeps the socket and its unsent reply until the next sweep. */
	struct bufferevent *connections[MAX_CONNECTIONS];
	size_t accepted;
	bool reply_was_abandoned; /* Since the heap was last trimmed. */
	struct text url;
};

bool endpoint_parse(const char *string, struct endpoint *endpoint)
{
	const char *colon = strrchr(string, ':'),
		   *port = colon ? colon + 1 : string;
	const char *host = colon ? string : "127.0.0.1";
	size_t length = colon ? (size_t)(colon - string) : strlen(host);
	size_t digits = strspn(port, "0123456789");

	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host++;
		length -= 2;
	} else if (strcspn(host, ":/[] ") < length) {
		return false;
	}
	if (!digits || digits > 5 || port[digits] ||
	    strtol(port, NULL, 10) > UINT16_MAX ||
	    length >= sizeof(endpoint->host))
		return false;
	snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", (int)length,
		 host);
	snprintf(endpoint->port, sizeof(endpoint->port), "%s", port);
	return true;
}

static void end_connection(struct server *server, struct bufferevent **slot)
{
	const struct linger reset = { .l_onoff = 1, .l_linger = 0 };
	int fd;

	if (!*slot)
		return;
	fd = bufferevent_getfd(*slot);
	/* After a plain close, the kernel would keep its part of the reply for
	 * minutes, and go on offering it to the client. */
	if (evbuffer_get_length(bufferevent_get_output(*slot))) {
		setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
		server->reply_was_abandoned = true;
	}
	shutdown(fd, SHUT_RDWR);
	bufferevent_decref(*slot);
	*slot = NULL;
}

/* libevent 2.1 does not report the end of a connection that sent no whole
 * request. But it clears the callbacks of every connection that it frees. */
static bool is_finished(struct bufferevent *connection)
{
	bufferevent_event_cb on_event;

	bufferevent_getcb(connection, NULL, NULL, &on_event, NULL);
	return !on_event;
}

/* Releases the connections that were answered, failed or timed out. */
static void on_sweep(evutil_socket_t fd, short what, void *argument)
{
	struct server *server = argument;
	bool had_connections = false;

	(void)fd;
	(void)what;
	/* libevent frees a reply later in the loop's turn, so the heap is
	 * trimmed one sweep after the connection was released. */
	if (server->reply_was_abandoned)
		malloc_trim(0);
	server->reply_was_abandoned = false;
	for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
		struct bufferevent **slot = &server->connections[i];

		had_connections |= *slot != NULL;
		if (*slot && is_finished(*slot))
			end_connection(server, slot);
	}
	if (had_connections)
		evtimer_add(server->sweep, &server->sweep_period);
}

static struct bufferevent *on_connection(struct event_base *base,
					 void *argument)
{
	struct server *server = argument;
	struct bufferevent **slot =
		&server->connections[server->accepted++ % MAX_CONNECTIONS];

	end_connection(server, slot);
	*slot = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
	bufferevent_incref(*slot);
	bufferevent_setwatermark(*slot, EV_READ, 0,
				 2 * (size_t)LONGEST_REQUEST);
	if (!evtimer_pending(server->sweep, NULL))
		evtimer_add(server->sweep, &server->sweep_period);
	/* libevent accepts for as long as clients keep coming. This makes it
	 * give the rest of the loop a turn after each. */
	evconnlistener_disable(server->listener);
	event_add(server->resume, &(struct timeval){ .tv_usec = 1000 });
	return *slot;
}

static void on_resume(evutil_socket_t fd, short what, void *argument)
{
	(void)fd;
	(void)what;
	evconnlistener_enable(((struct server *)argument)->listener);
}

static void refresh_page(struct server *server)
{
	int64_t began = clock_monotonic();
	struct text page = { 0 };

	if (began < server->page_is_good_until)
		return;
	server->write_page(server->context, &page);
	if (server->page)
		evbuffer_free(server->page);
	server->page = evbuffer_new();
	evbuffer_add(server->page, page.data, page.length);
	text_free(&page);
	server->page_is_good_until =
		began + PAGE_REUSE_FACTOR * (clock_monotonic() - began);
}

static void on_request(struct evhttp_request *request, void *argument)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct evbuffer *body = evhttp_request_get_output_buffer(request);
	const char *path =
		evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	bool found = same_string(path, PATH);
	struct server *server = argument;

	evhttp_add_header(headers, "Connection", "close");
	evhttp_add_header(headers, "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET && found) {
		refresh_page(server);
		evbuffer_add_buffer_reference(body, server->page);
	} else if (evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
		evbuffer_add_printf(body,
				    "gctrace's metrics are at " PATH "\n");
	}
	found |= same_string(path, "/");
	evhttp_send_reply(request, found ? HTTP_OK : HTTP_NOTFOUND,
			  found ? "OK" : "Not Found", NULL);
}

static void describe_address(struct server *server)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct sockaddr_storage address = { 0 };
	socklen_t length = sizeof(address);

	getsockname(evconnlistener_get_fd(server->listener),
		    (struct sockaddr *)&address, &length);
	getnameinfo((struct sockaddr *)&address, length, host, sizeof(host),
		    port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	text_addf(&server->url,
		  address.ss_family == AF_INET6 ? "http://[%s]:%s" PATH :
						  "http://%s:%s" PATH,
		  host, port);
}

static struct evconnlistener *listen_at(struct event_base *base,
					const char *host, const char *port,
					struct problem *problem)
{
	const struct addrinfo wanted = { .ai_flags = AI_NUMERICSERV,
					 .ai_socktype = SOCK_STREAM };
	struct evconnlistener *listener = NULL;
	struct addrinfo *found;
	int error = getaddrinfo(host, port, &wanted, &found);

	if (error) {
		problem_set(problem,
			    "cannot listen on %s: %s; give one of this host's "
			    "addresses",
			    host, gai_strerror(error));
		return NULL;
	}
	for (const struct addrinfo *each = found;
	     each && !listener && error != EADDRINUSE; each = each->ai_next) {
		listener = evconnlistener_new_bind(
			base, NULL, NULL,
			LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
				LEV_OPT_REUSEABLE,
			-1, each->ai_addr, (int)each->ai_addrlen);
		error = errno;
	}
	freeaddrinfo(found);
	if (!listener)
		problem_set(problem,
			    "cannot listen on port %s of %s: %s%s; give "
			    "--listen another address or port",
			    port, host, strerror(error),
			    error == EADDRINUSE && !strcmp(port, "9464") ?
				    " (OpenTelemetry's exporters also use 9464 "
				    "by default)" :
				    "");
	return listener;
}

struct server *server_new(struct event_base *base,
			  const struct endpoint *endpoint, int64_t timeout_ns,
			  page_fn *write_page, void *context,
			  struct problem *problem)
{
	struct evconnlistener *listener = listen_at(
		base, *endpoint->host ? endpoint->host : "::", endpoint->port,
		problem);
	struct timeval timeout = timeval_of(timeout_ns);
	struct server *server;

	/* Every interface, on a host without IPv6. */
	if (!listener && !*endpoint->host)
		listener = listen_at(base, "0.0.0.0", endpoint->port, problem);
	if (!listener)
		return NULL;
	server = xcalloc(1, sizeof(*server));
	*server = (struct server){
		.http = evhttp_new(base),
		.listener = listener,
		.resume = evtimer_new(base, on_resume, server),
		.sweep = evtimer_new(base, on_sweep, server),
		.sweep_period = timeval_of(timeout_ns / SWEEPS_PER_TIMEOUT),
		.write_page = write_page,
		.context = context
	};
	evhttp_set_allowed_methods(server->http,
				   EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(server->http, LONGEST_REQUEST);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_timeout_tv(server->http, &timeout);
	evhttp_set_bevcb(server->http, on_connection, server);
	evhttp_set_gencb(server->http, on_request, server);
	evhttp_bind_listener(server->http, listener);
	describe_address(server);
	return server;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	evhttp_free(server->http);
	for (size_t i = 0; i < MAX_CONNECTIONS; i++)
		end_connection(server, &server->connections[i]);
	event_free(server->sweep);
	event_free(server->resume);
	if (server->page)
		evbuffer_free(server->page);
	text_free(&server->url);
	free(server);
}

const char *server_url(const struct server *server)
{
	return server->url.data;
}
