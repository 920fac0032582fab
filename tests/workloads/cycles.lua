-- Counts the collector's cycles as Lua code can: by a finalizer that leaves
-- another behind.
local cycles = { count = 0 }

local function arm()
  getmetatable(newproxy(true)).__gc = function()
    cycles.count = cycles.count + 1
    arm()
  end
end

-- Ends the cycle under way, and holds the collector back.
function cycles.settle()
  collectgarbage("restart")
  repeat until collectgarbage("step")
  collectgarbage("stop")
  return cycles.count
end

local kept = {}
function cycles.allocate(rounds)
  collectgarbage("restart")
  for number = 1, rounds do
    kept[number % 2000 + 1] = { number, "item " .. number }
  end
  return cycles.settle()
end

cycles.settle()
arm()
return cycles
