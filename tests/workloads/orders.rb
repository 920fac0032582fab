# Does what each line of standard input says, and answers with a line of JSON.
#
# It greets with its PID, and leaves by exit! so that shutting down adds no
# collections. "go" is the standard workload: 23 minor and 7 major collections.
# With arguments, it obeys those as its one order.
$stdout.sync = true

def stats
  { count: GC.count, minor: GC.stat(:minor_gc_count),
    major: GC.stat(:major_gc_count), freed: GC.stat(:total_freed_objects),
    total_time: GC.respond_to?(:total_time) ? GC.total_time : nil }
end

# Ruby makes a collection major when it sees fit, which a major one resets.
def go
  causes = Array.new(30) do |number|
    GC.start(full_mark: number < 7)
    [GC.latest_gc_info(:gc_by), GC.latest_gc_info(:major_by)].compact.join("/")
  end
  settle.merge(causes: causes)
end

# Finalizers, and 2.7, also free objects between pauses. So this measures from
# the end of one collection that leaves no finalizer to run, to that of another.
def freed
  2.times { GC.start }
  first = GC.count
  before = GC.stat(:total_freed_objects)
  automatic(100_000)
  2.times { GC.start }
  freed = GC.stat(:total_freed_objects) - before
  settle.merge(first: first, freed: freed)
end

# A minor collection after it must not change the level.
def marked_by_major
  kept = Array.new(50_000) { [] }
  GC.start
  marked = GC.stat(:heap_marked_slots)
  kept << Array.new(1000) { [] }
  GC.start(full_mark: false)
  settle
  GC.latest_gc_info(:major_by) ? GC.stat(:heap_marked_slots) : marked
end

# Ends any lazy sweep, so that nothing is collected between orders.
def settle
  GC.disable
  stats
end

# One long array would be marked again by each minor collection.
def automatic(rounds)
  GC.enable
  $kept ||= []
  Integer(rounds).times do |number|
    $kept << [] if (number % 1000).zero?
    $kept.last << "kept #{number}"
    4.times { "garbage #{number}" }
    "x" * 100_000 if (number % 5000).zero?
  end
  settle
end

# Answers once it is loaded, and goes on at SIGUSR1.
def once_released
  released = false
  trap("USR1") { released = true }
  say settle
  sleep 0.01 until released
  go
end

def compact
  GC.compact
  settle
end

def mixed
  GC.enable
  finalized = 0
  counter = proc { finalized += 1 }
  fibers = Array.new(4) do
    Enumerator.new { |out| loop { out << Array.new(50) { "x" * 30 }.size } }
  end
  sum = 0
  2000.times do
    fibers.each { |fiber| sum += fiber.next }
    ObjectSpace.define_finalizer(Object.new, counter)
  end
  Array.new(3) { Thread.new { 100_000.times { |n| "thread #{n}" } } }.each(&:join)
  settle.merge(sum: sum)
end

def ractors
  GC.enable
  Warning[:experimental] = false
  all = Array.new(3) { Ractor.new { 200_000.times { |n| "ractor #{n}" } } }
  all.each { |one| one.respond_to?(:value) ? one.value : one.take }
  settle
end

# A child takes the orders from here on, and answers with its PID.
def hand_over
  child = fork or return Process.pid
  Process.wait(child)
  exit!(0)
end

def yjit
  defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled? ? 1 : 0
end

def say(value)
  pairs = value.is_a?(Hash) && value.map { |k, v| %("#{k}": #{v || "null"}) }
  puts pairs ? "{#{pairs.join(", ")}}" : value
end

if ARGV.empty?
  GC.disable
  say Process.pid
  $stdin.each_line { |line| say send(*line.split) }
else
  say send(*ARGV)
end
exit!(0)
