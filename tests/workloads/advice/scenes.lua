-- Programs that earn a piece of advice, follow it, or have no need of it.
-- Usage: scenes.lua SCENE
local ffi = require("ffi")
ffi.cdef("int usleep(unsigned microseconds);")

local function catalogue(size)
  local items, prices = {}, {}
  for number = 1, 10 do prices[number] = {number} end
  for number = 1, size do items[number] = prices[number % 10 + 1] end
  return items
end

local function serve(sessions)
  local page = string.rep("x", 4000)
  for number = 1, 200000 do
    sessions[number % 100 + 1] = {page .. number}
  end
end

local scenes = {}

function scenes.one_table()
  serve(catalogue(8000000))
end

function scenes.split_tables()
  local parts = {}
  for number = 1, 400 do parts[number] = catalogue(20000) end
  serve({})
  return parts
end

function scenes.small_table()
  serve(catalogue(1000))
end

scenes[...]()
-- A run of under a second gets no advice at all.
ffi.C.usleep(1000000)
