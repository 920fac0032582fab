# As sampled.py. Ruby collects by itself too, and sweeps lazily. Before 3.1 it
# does not time that, so `gc_cpu` is null.
$stdout.sync = true
LONG_PAUSE = 0.05
ROUNDS_PER_LONG_PAUSE = 40

def clock(kind = Process::CLOCK_PROCESS_CPUTIME_ID)
  Process.clock_gettime(kind)
end

def figures
  [GC.stat(:minor_gc_count), GC.stat(:major_gc_count), clock,
   GC.respond_to?(:total_time) ? GC.total_time / 1e9 : 0]
end

# Switching GC off ends any lazy sweep, which would be a pause of its own.
def collect
  GC.disable
  start = clock(Process::CLOCK_REALTIME)
  cpu = clock
  GC.start
  cpu = clock - cpu
  [start, clock(Process::CLOCK_REALTIME) - start, cpu]
ensure
  GC.enable
end

def run(seconds)
  before = figures
  pauses = []
  (0..).each do |round|
    break if clock - before[2] >= Float(seconds)

    pauses << collect if (round % ROUNDS_PER_LONG_PAUSE).zero?
    50_000.times { |number| "garbage #{number * number}" }
  end
  GC.disable
  minor, major, cpu, gc_cpu = figures.zip(before).map { |now, old| now - old }
  %({"counts": {"minor": #{minor}, "major": #{major}}, "pauses": #{pauses}, ) +
    %("cpu": #{cpu}, "gc_cpu": #{gc_cpu.zero? ? "null" : gc_cpu}})
end

$kept = []
begin
  GC.disable
  $kept += Array.new([$kept.size / 2, 300].max) { Array.new(1000) { [] } }
  GC.start
end until collect.last >= LONG_PAUSE * ($kept.size < 1300 ? 4 : 1)
GC.disable
puts Process.pid
$stdin.each_line { |line| puts send(*line.split) }
exit!(0)
