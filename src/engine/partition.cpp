#include "engine/partition.hpp"

#include "base/checked.hpp"

namespace filprove::engine {

void Partition::move_to(Phase next) {
  const bool goes_on = size_t(next) == size_t(phase_) + 1;
  const bool goes_back =
      next == Phase::waiting ? phase_ != Phase::proved : next == Phase::ready && phase_ == Phase::on_lane;
  if (kChecked && !goes_on && !goes_back) abort_for("a partition moves one phase on, or back");
  phase_ = next;
  final = {};
}

void Partition::restart() {
  attempt = {};
  ++restarts_;
  if (phase_ == Phase::on_lane && buffer) {
    move_to(Phase::ready);
  } else if (phase_ >= Phase::on_lane) {
    move_to(Phase::waiting);
  }
}

}  // namespace filprove::engine
