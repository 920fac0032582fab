"""A Python whose finalizers run LuaJIT, from the library that it is given.

It takes orders as orders.py does.
"""
import ctypes
import gc
import os
import sys

import orders

lua = ctypes.CDLL(sys.argv[1])
lua.luaL_newstate.restype = ctypes.c_void_p
state = ctypes.c_void_p(lua.luaL_newstate())
lua.luaL_openlibs(state)


def run_lua(code):
    assert not lua.luaL_loadstring(state, code.encode())
    assert not lua.lua_pcall(state, 0, 1, 0)
    result = lua.lua_tointeger(state, -1)
    lua.lua_settop(state, 0)
    return result


def collect_in_lua():
    """Each cycle of Lua's runs the finalizer of one new object."""
    run_lua("""getmetatable(newproxy(true)).__gc = count
               collectgarbage() collectgarbage("stop")""")


def nest(times):
    """Returns each runtime's own count of the collections."""
    before = orders.stats()["2"]
    for _ in range(int(times)):
        orders.Finalized(collect_in_lua)
        orders.Finalized(collect_in_lua)
        gc.collect()
    return {"python": orders.stats()["2"] - before,
            "luajit": run_lua("return cycles")}


def leave_inside_both():
    leave = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(
        lambda _: os._exit(0))
    lua.lua_pushcclosure(state, leave, 0)
    lua.lua_setfield(state, -10002, b"count")  # LUA_GLOBALSINDEX
    nest(1)


run_lua("""collectgarbage("stop") cycles = 0
           function count() cycles = cycles + 1 end""")
orders.nest, orders.leave_inside_both = nest, leave_inside_both
orders.say(os.getpid())
orders.obey()
