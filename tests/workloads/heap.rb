# A heap with known contents. It takes orders as orders.rb does.
$stdout.sync = true

module Shop
  module Priced; end

  class Product
    include Priced
    def initialize(number)
      @name = "product #{number}"
      @tags = [number]
    end
  end
end

class Special; end
class Young; end
class Churned; end
class Leaked; end
UNNAMED = [Struct.new(:size)]

def fill(count)
  count = count.to_i
  $products = Array.new(count) { |number| Shop::Product.new(number) }
  $specials = Array.new(count) { Special.new }
  $specials.first(100).each { |one| one.extend(Shop::Priced) }
  $unnamed = Array.new(count) { |number| UNNAMED[0].new(number) }
  4.times { GC.start }
  GC.disable
  $young = Array.new(count) { Young.new }
  count
end

def bulk(count)
  $bulk = Array.new(count.to_i) { Young.new }
  GC.start
  0
end

def truth
  counts = Hash.new(0).compare_by_identity
  ObjectSpace.each_object { |each| counts[each.class] += 1 if Kernel === each }
  large = counts.select { |_, count| count >= 10_000 }
  pairs = large.map { |cls, n| %("#{cls.name || "(anonymous Struct)"}": #{n}) }
  "{#{pairs.join(", ")}}"
end

def old_objects
  GC.stat(:old_objects)
end

def churn(count)
  GC.enable
  pool = Array.new(count.to_i)
  Thread.new { loop { pool.map! { Churned.new } } }
  0
end

def leak(count)
  ($leak ||= []).concat(Array.new(count.to_i) { Leaked.new }).size
end

def hand_over
  child = fork or return Process.pid
  Process.wait(child)
  exit!(0)
end

puts Process.pid
$stdin.each_line { |line| puts send(*line.split) }
exit!(0)
