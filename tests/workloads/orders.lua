-- Does what each line of standard input says, and answers with a line of JSON.
--
-- It greets with its PID. Between orders no cycle is under way and the
-- collector is stopped. With arguments, it obeys those as its one order.
local ffi = require("ffi")
ffi.cdef([[
  int getpid(void); int fork(void); int wait(int *); void _exit(int);
  int usleep(unsigned); int execv(const char *, const char **);
]])
local cycles = dofile(debug.getinfo(1).source:match("@(.*/)") .. "cycles.lua")
local orders = {}

local function say(line)
  io.stdout:write(line .. "\n")
  io.stdout:flush()
end

local function answer(fields)
  local parts = {}
  for name, value in pairs(fields) do
    parts[#parts + 1] = ('"%s": %.0f'):format(name, value)
  end
  say("{" .. table.concat(parts, ", ") .. "}")
end

function orders.allocate(rounds)
  local before = cycles.count
  return { cycles = cycles.allocate(tonumber(rounds)) - before }
end

function orders.full(times)
  local before = cycles.count
  for _ = 1, tonumber(times) do collectgarbage() end
  collectgarbage("stop")
  return { cycles = cycles.count - before,
           heap = collectgarbage("count") * 1024 }
end

-- The least work that makes a pause.
function orders.step()
  collectgarbage("step", 0)
  collectgarbage("stop")
  return {}
end

-- Code that the JIT gives up on, and code that leaves its traces.
function orders.jit()
  local seen = { aborts = 0, exits = 0 }
  local function on_trace(what)
    if what == "abort" then seen.aborts = seen.aborts + 1 end
  end
  local function on_exit() seen.exits = seen.exits + 1 end
  jit.attach(on_trace, "trace")
  jit.attach(on_exit, "texit")
  jit.on()
  for variant = 1, 23 do
    assert(loadstring([[
      local sum = 0
      for n = 1, 1000 do sum = sum + (n % 97 == 0 and 1.5 or n) end
      for n = 1, 300 do local f = function() return n end; sum = sum + f() end
    ]] .. " return " .. variant))()
  end
  jit.off()
  jit.attach(on_trace)
  jit.attach(on_exit)
  return seen
end

function orders.throw(times)
  local caught, before = 0, cycles.count
  for number = 1, tonumber(times) do
    getmetatable(newproxy(true)).__gc = function() error("thrown") end
    local ok = pcall(number % 2 == 0 and collectgarbage or cycles.settle)
    if not ok then caught = caught + 1 end
    cycles.settle()
  end
  return { caught = caught, cycles = cycles.count - before }
end

-- Throws, and leaves the collector in the middle of its cycle.
function orders.throw_and_rest()
  getmetatable(newproxy(true)).__gc = function() error("thrown") end
  pcall(collectgarbage)
  collectgarbage("stop")
  return {}
end

function orders.nest()
  getmetatable(newproxy(true)).__gc = function()
    collectgarbage()
    ffi.C.usleep(50000)
  end
  collectgarbage()
  collectgarbage("stop")
  return {}
end

local held = {}
function orders.hold(tables, userdata, cdata)
  for _ = 1, tonumber(tables) do held[#held + 1] = {} end
  for _ = 1, tonumber(userdata) do held[#held + 1] = newproxy() end
  for _ = 1, tonumber(cdata) do held[#held + 1] = ffi.new("int[1]") end
  return orders.full(2)
end

function orders.intern(distinct, repeats)
  for number = 1, tonumber(distinct) do
    local bytes = ffi.new("int[2]", -1, number)
    for _ = 0, tonumber(repeats) do ffi.string(bytes, 8) end
  end
  return orders.full(1)
end

function orders.metrics()
  return misc.getmetrics()
end

-- The child takes the orders that follow, and the parent ends with it.
function orders.fork()
  if ffi.C.fork() ~= 0 then
    ffi.C.wait(nil)
    ffi.C._exit(0)
  end
  return { pid = ffi.C.getpid() }
end

function orders.exec(program, script)
  ffi.C.execv(program, ffi.new("const char *[3]", { program, script, nil }))
end

local function obey(name, ...)
  answer(orders[name](...))
end

jit.off()
if ... then
  jit.on()
  return obey(...)
end
say(ffi.C.getpid())
for line in io.stdin:lines() do
  local words = {}
  for word in line:gmatch("%S+") do words[#words + 1] = word end
  obey(unpack(words))
end
ffi.C._exit(0)
