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
  7.times { GC.start }
  23.times { GC.start(full_mark: false) }
  GC.disable
  stats
end

# Ends any lazy sweep, so that nothing is collected between orders.
def settle
  GC.disable
  stats
end

def automatic(rounds)
  GC.enable
  $kept ||= []
  Integer(rounds).times do |number|
    $kept << "kept #{number}"
    4.times { "garbage #{number}" }
    "x" * 100_000 if (number % 5000).zero?
  end
  settle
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
