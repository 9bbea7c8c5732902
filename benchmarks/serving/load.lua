-- Sends a file's lines in turn as bodies, and counts responses that lack the marker.
local requests, at, marker, thread = {}, 0
wrong = 0

function setup(started) thread = started end

function init(args)
  marker = args[2]
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function response(status, _, body)
  if status ~= 200 or not body:find(marker, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "p99_ms": %f, "failed": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(99) / 1000,
    thread:get("wrong") + e.connect + e.read + e.write + e.timeout))
end
