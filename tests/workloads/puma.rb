# Puma's configuration, with a service that makes garbage. Each worker reports
# its collector's counters as it exits.
require "json"

$stdin.gets if ENV.key?("AWAIT_LINE")

counts = -> { { minor: GC.stat(:minor_gc_count), major: GC.stat(:major_gc_count) } }

workers 2
threads 2, 2
bind "tcp://127.0.0.1:#{ENV.fetch("PORT")}"
quiet

app do |_request|
  rows = Array.new(200) { |number| { id: number, name: "item #{number}" } }
  [200, { "content-type" => "application/json" }, [JSON.generate(rows)]]
end

at_fork = nil
on_worker_fork do
  GC.disable
  at_fork = counts.call
end
after_worker_fork { GC.enable }
on_worker_boot { GC.enable }
on_worker_shutdown do
  GC.disable
  own = counts.call.to_h { |kind, count| [kind, count - at_fork[kind]] }
  File.write("#{ENV.fetch("REPORTS")}/#{Process.pid}", JSON.generate(own))
  exit!(0)
end
