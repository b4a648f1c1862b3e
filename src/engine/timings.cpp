#include "engine/timings.hpp"

#include <algorithm>

namespace filprove::engine {

double Timings::seconds(Stage stage, std::optional<uint32_t> partition) const {
  double sum = 0;
  for (const Span& span : spans) {
    if (span.stage == stage && (!partition || span.partition == partition)) sum += span.seconds();
  }
  return sum;
}

double Timings::waiting_seconds() const {
  std::vector<Span> in_order = spans;
  std::ranges::sort(in_order, {}, &Span::start);
  double waiting = total_seconds();
  Clock::time_point covered = Clock::time_point::min();
  for (const Span& span : in_order) {
    if (span.end > covered) waiting -= seconds_between(std::max(span.start, covered), span.end);
    covered = std::max(covered, span.end);
  }
  return std::max(waiting, 0.0);
}

}  // namespace filprove::engine
