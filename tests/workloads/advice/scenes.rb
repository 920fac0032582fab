# Programs that earn a piece of advice, or have no need of it.
# Usage: scenes.rb SCENE

def now
  Process.clock_gettime(Process::CLOCK_MONOTONIC)
end

# Room for a mebibyte that is never touched, so that it costs next to nothing.
def buffer
  String.new(capacity: 1 << 20)
end

def short_lived_buffers
  heap = Array.new(100_000) { |number| number.to_s }
  10_000.times { heap[0] = buffer }
end

# Each buffer lives for long enough to grow old.
def long_lived_buffers
  heap = Array.new(900_000) { |number| [number] }
  cache = Array.new(200)
  4000.times { |number| cache[number % cache.size] = buffer }
  heap
end

# Loads as a large application does, and keeps all of it.
def start_up
  Array.new(3_000_000) { |number| number.to_s }
end

def small_objects
  heap = Array.new(100_000) { |number| number.to_s }
  2_000_000.times { |number| heap[0] = [number] }
end

started = now
send(ARGV[0])
# A run of under a second gets no advice at all.
sleep([0, started + 1.1 - now].max)
exit!(0)
