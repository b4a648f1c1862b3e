#include "engine/timings.hpp"

#include <algorithm>

namespace filprove::engine {

double Timings::seconds(Stage stage) const {
  double sum = 0;
  for (const Span& span : spans) sum += span.stage == stage ? span.seconds() : 0;
  return sum;
}

double Timings::seconds(Stage stage, uint32_t partition) const {
  double sum = 0;
  for (const Span& span : spans) sum += span.stage == stage && span.partition == partition ? span.seconds() : 0;
  return sum;
}

double Timings::waiting_seconds() const {
  std::vector<Span> in_order = spans;
  std::ranges::sort(in_order, {}, &Span::start);
  double waiting = 0;
  Clock::time_point covered = submitted;
  for (const Span& span : in_order) {
    waiting += std::max(0.0, seconds_between(covered, span.start));
    covered = std::max(covered, span.end);
  }
  return waiting + std::max(0.0, seconds_between(covered, ended));
}

}  // namespace filprove::engine
