#include "service/history.hpp"

namespace filprove::service {

void History::add(Entry entry) {
  const auto shared = std::make_shared<const Entry>(std::move(entry));
  const std::lock_guard lock(mutex_);
  jobs_.push_back(shared);
  if (shared->failure && shared->failure->fault != Fault::cancelled) failures_.push_back(shared);
  if (jobs_.size() > kJobs) jobs_.pop_front();
  if (failures_.size() > kFailures) failures_.pop_front();
}

void History::add(Chore chore, filecoin::CircuitId circuit, const engine::Outcome& outcome) {
  const auto shared = std::make_shared<const Entry>(Entry{.job_id = chore == Chore::preload ? "preload" : "rehearsal",
                                                          .label = circuit.name(),
                                                          .kind = circuit.kind,
                                                          .failure = outcome.failure,
                                                          .timings = outcome.timings,
                                                          .serial = outcome.id});
  const std::lock_guard lock(mutex_);
  chores_.push_back(shared);
  if (chores_.size() > kChores) chores_.pop_front();
}

History::Entries History::chores() const {
  const std::lock_guard lock(mutex_);
  return {chores_.begin(), chores_.end()};
}

History::Entries History::jobs() const {
  const std::lock_guard lock(mutex_);
  return {jobs_.begin(), jobs_.end()};
}

History::Entries History::failures() const {
  const std::lock_guard lock(mutex_);
  return {failures_.begin(), failures_.end()};
}

}  // namespace filprove::service
