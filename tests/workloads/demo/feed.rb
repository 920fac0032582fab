# A service that makes many short-lived strings, and keeps a few.
kept = []
finish = Time.now + 4
while Time.now < finish
  page = Array.new(2000) { |number| "entry #{number}" }
  kept.concat(page.first(300))
  sleep 0.003
end
