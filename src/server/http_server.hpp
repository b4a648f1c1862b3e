// One HTTP request and its answer, on a connection that someone else has accepted. This header hides cpp-httplib's.
//
// That library accepts connections only on a socket that it shuts down at its end, which would break one that the next
// daemon needs. It takes an accepted one only as a Stream, and ours adds a deadline for the whole request.
#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>

#include "base/bytes.hpp"
#include "base/clock.hpp"

namespace filprove::server::http {

struct Request {
  std::string method, path, authorization;

  // Reads the body, with some room to spare after it. From then on the client may take its time, but not pause for a
  // minute. Fails with Fault::input if it is cut short, or longer than `most`.
  std::function<Bytes(uint64_t most)> read_body;

  std::function<bool()> has_hung_up;
};

struct Answer {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
};

struct Options {
  Clock::time_point deadline;                  // for the request to arrive
  std::map<std::string, std::string> headers;  // of any answer
  std::stop_token hang_up;
};

// Takes over the descriptor, and closes it after one answer. An exception from `answer` gives status 500.
void respond(int connection, const Options& options, const std::function<Answer(const Request&)>& answer) noexcept;

}  // namespace filprove::server::http
