-- A script for wrk, which calls these three functions. It posts the lines of the file in the first argument, cyclically.
local requests = {}
local request_index = 0

-- Build one POST request for each line of the file.
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end

-- Return the next request.
function request()
  request_index = request_index % #requests + 1
  return requests[request_index]
end

-- Print the requests per second, the p50 and p99 latencies in milliseconds, and the number of failures.
function done(summary, latency)
  local errors = summary.errors
  local failure_count = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local requests_per_second = summary.requests / summary.duration * 1e6
  print(requests_per_second, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, failure_count)
end
