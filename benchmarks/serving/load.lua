-- Sends a file's lines in turn as bodies, and counts responses that lack the marker.
-- Each run of twelve # in a body becomes an id that no other case has, in no order.
local requests, at, marker, patient, thread = {}, 0
wrong = 0

function setup(started) thread = started end

function init(args)
  marker, patient = args[2], tonumber(args[3])
  for body in io.lines(args[1]) do
    local pieces = {}
    for piece in wrk.format("POST", nil, nil, body):gmatch("[^#]+") do
      pieces[#pieces + 1] = piece
      pieces[#pieces + 1] = ""
    end
    requests[#requests + 1] = pieces
  end
end

function request()
  at = at % #requests + 1
  local pieces = requests[at]
  for gap = 2, #pieces - 2, 2 do
    patient = (patient + 618033988749) % 1e12
    pieces[gap] = string.format("%012.0f", patient)
  end
  return table.concat(pieces)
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
