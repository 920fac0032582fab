# A Rack service that collects after every fifth request, as an old "fix" for
# its memory had it do. With FIXED set, it leaves that to Ruby.
posts = Array.new(100_000) { |number| ["post #{number}"] }
served = 0

run(lambda do |_request|
  page = posts.first(500).map { |post| post.first.upcase }
  GC.start if ENV.fetch("FIXED").empty? && ((served += 1) % 5).zero?
  [200, { "content-type" => "text/plain" }, [page.size.to_s]]
end)
