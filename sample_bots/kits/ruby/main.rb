# A starter bot. Improve choose. Stdout is for replies only: log with warn.
require "json"

# Returns one of the strings in `legal`, within `time_ms`. `view` is the position as `seat` sees it,
# and `events` is what has happened since the last message.
def choose(view, legal, seat, events, time_ms)
  legal.sample
end

$stdout.sync = true
$stdin.each_line do |line|
  message = JSON.parse(line)
  next unless message.key?("id")

  reply = { id: message["id"] }
  case message["type"]
  when "hello" then srand(message["seed"])
  when "act" then reply[:action] = choose(*message.values_at("view", "legal", "seat", "events", "time_ms"))
  end
  puts JSON.generate(reply)
end
