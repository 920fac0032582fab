# Collects under many kinds of frame. Each order answers with Ruby's own
# backtraces.
require 'json'

$stdout.sync = true
$seen = []
$kept = []

def backtrace
  caller_locations(1).reverse.map { |at| [at.path, at.lineno, at.label] }
end

def collect
  $seen << backtrace; GC.start(full_mark: false)
end

class Shop
  def self.open(&block)
    block.call
  end

  define_method(:made) { collect }

  def rescuing
    raise 'failed'
  rescue RuntimeError
    collect
  end
end

def kinds
  collect
  Shop.open { Shop.open { collect } }
  Shop.new.made
  Shop.new.rescuing
  -> { collect }.call
  eval("\n\ncollect", binding, 'évalué.rb')
  eval("a = 0\n#{"a = -a\n" * 3000}collect", binding, 'large.rb')
end

def fibers
  inner = Fiber.new { collect; Fiber.yield; kinds }
  Fiber.new { inner.resume; collect }.resume
  collect
  inner.resume
end

def threads
  Thread.new { kinds }.join
end

def descend(depth, &block)
  depth.zero? ? yield : descend(depth - 1, &block)
end

def deep(depth)
  descend(depth.to_i) { collect }
end

def hot
  descend(5) { 100.times { |round| descend(3) { collect if round % 20 == 19 } } }
end

def repeat(depth, times)
  descend(depth.to_i) { times.to_i.times { GC.start(full_mark: false) } }
end

def allocate
  GC.enable
  before = GC.count
  descend(2) { $kept << [] while GC.count < before + 3 }
  GC.disable
  $seen.push(__LINE__ - 2, GC.count - before)
end

def jit_is_on
  $seen << !!(defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?)
end

GC.start
GC.disable
puts Process.pid
while (line = $stdin.gets)
  $seen.clear
  send(*line.split)
  puts JSON.generate($seen)
end
exit!(0)
