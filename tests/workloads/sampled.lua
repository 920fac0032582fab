-- As sampled.py. LuaJIT keeps no count of its collections. Its short steps come
-- one right after another, which samples must not take for one long pause.
local ffi = require("ffi")
ffi.cdef([[
  int getpid(void); void _exit(int);
  int clock_gettime(int, struct { long seconds, ns; } *);
]])
local REAL_TIME, CPU_TIME = 0, 2
local LONG_PAUSE = 0.05
local now = ffi.new("long[2]")

local function clock(which)
  ffi.C.clock_gettime(which, ffi.cast("void *", now))
  return tonumber(now[0]) + tonumber(now[1]) / 1e9
end

local kept = {}
repeat
  for _ = 1, math.max(#kept / 2, 300000) do kept[#kept + 1] = {} end
  collectgarbage()
  local began = clock(CPU_TIME)
  collectgarbage()
until clock(CPU_TIME) - began >= LONG_PAUSE * (#kept < 2500000 and 4 or 1)
collectgarbage("stop")

local function work()
  local sum = 0
  for number = 1, 3e7 do sum = sum + number % 7 end
  return sum
end

-- Each step allocates, as it would have in a real program.
local function cycle_in_steps()
  repeat kept[1] = {} until collectgarbage("step", 200)
  collectgarbage("stop")
end

local function run(seconds)
  local began, gc_cpu, pauses = clock(CPU_TIME), 0, {}
  repeat
    work() -- This comes first, as samples take a few ticks to find the VM.
    local start, cpu = clock(REAL_TIME), clock(CPU_TIME)
    collectgarbage()
    pauses[#pauses + 1] = ("[%.6f, %.6f, %.6f]"):format(
      start, clock(REAL_TIME) - start, clock(CPU_TIME) - cpu)
    cycle_in_steps()
    gc_cpu = gc_cpu + clock(CPU_TIME) - cpu
  until clock(CPU_TIME) - began >= seconds
  return ('{"counts": null, "pauses": [%s], "cpu": %f, "gc_cpu": %f}'):format(
    table.concat(pauses, ", "), clock(CPU_TIME) - began, gc_cpu)
end

io.stdout:setvbuf("line")
print(ffi.C.getpid())
for line in io.stdin:lines() do print(run(tonumber(line:match("%S+$")))) end
ffi.C._exit(0)
