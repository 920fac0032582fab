/* Runs a script on LuaJIT's library. With THREADS set, runs it in so many Lua
 * states at once. LuaJIT's headers are not needed for these few calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_THREADS 16

struct lua_State *luaL_newstate(void);
void luaL_openlibs(struct lua_State *state);
int luaL_loadfile(struct lua_State *state, const char *path);
void lua_pushstring(struct lua_State *state, const char *text);
int lua_pcall(struct lua_State *state, int arguments, int results, int handler);
const char *lua_tolstring(struct lua_State *state, int index, size_t *length);

static void *run(void *argument)
{
	struct lua_State *state = luaL_newstate();
	char **words = argument;
	int count = 0, failed;

	luaL_openlibs(state);
	failed = luaL_loadfile(state, words[0]);
	while (!failed && words[count + 1])
		lua_pushstring(state, words[++count]);
	if (failed || lua_pcall(state, count, 0, 0)) {
		fprintf(stderr, "%s\n", lua_tolstring(state, -1, NULL));
		exit(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *wanted = getenv("THREADS");
	long count = wanted ? strtol(wanted, NULL, 10) : 1;
	pthread_t threads[MOST_THREADS];

	if (argc < 2 || count > MOST_THREADS)
		return 2;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, argv + 1);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
