#include "engine/timings.hpp"

#include <algorithm>

#include "base/busy_time.hpp"

namespace filprove::engine {

double Timings::seconds(Stage stage, std::optional<uint32_t> partition) const {
  double sum = 0;
  for (const Span& span : spans) {
    if (span.stage == stage && (!partition || span.partition == partition)) sum += span.seconds();
  }
  return sum;
}

double Timings::waiting_seconds() const {
  BusyTime covered;
  for (const Span& span : spans) covered.add(span.start, span.end);
  return std::max(0.0, total_seconds() - covered.seconds());
}

}  // namespace filprove::engine
