#include "service/caller.hpp"

namespace filprove::service {

// The list doubles between two sweeps, so the additions pay for them.
void WaitingList::add(CallerPtr caller) {
  if (callers_.size() >= sweep_at_) {
    std::erase_if(callers_, [](const CallerPtr& known) { return !known->is_waiting(); });
    sweep_at_ = 2 * callers_.size();
  }
  callers_.push_back(std::move(caller));
}

bool WaitingList::anyone_waits() {
  while (!callers_.empty() && !callers_.back()->is_waiting()) callers_.pop_back();
  return !callers_.empty();
}

}  // namespace filprove::service
