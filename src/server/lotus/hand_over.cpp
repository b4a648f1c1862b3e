#include "server/lotus/hand_over.hpp"

#include <algorithm>

#include "server/lotus/wire.hpp"

namespace filprove::server::lotus {
namespace {

// Those that may be on the miner's list for a WindowPoSt. None if it does not say.
std::vector<EnabledWorker> window_workers(const ApiInfo& miner, const std::stop_token& stop) {
  try {
    std::vector<EnabledWorker> workers = MinerApi(miner, stop).enabled_workers();
    const std::string task(task_name(filecoin::Kind::window_post));
    std::erase_if(workers,
                  [&](const EnabledWorker& each) { return !each.tasks.empty() && !each.tasks.contains(task); });
    return workers;
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

HandOver::HandOver(filecoin::Kind kind, ApiInfo miner, std::string session, const Settings& settings)
    : kind_(kind),
      miner_(std::move(miner)),
      session_(std::move(session)),
      too_late_(Clock::now() + settings.hand_over_within) {
  if (kind != filecoin::Kind::window_post) return;
  asking_ = std::jthread([this](const std::stop_token& stop) { at_start_ = window_workers(miner_, stop); });
}

bool HandOver::is_safe_and_of_use(const std::stop_token& stop) {
  if (kind_ != filecoin::Kind::window_post) return Clock::now() < too_late_;
  {
    const std::stop_callback gives_up(stop, [source = asking_.get_stop_source()]() mutable { source.request_stop(); });
    asking_.join();
  }
  std::erase_if(at_start_, [&](const EnabledWorker& worker) { return worker.session == session_; });
  if (std::ranges::all_of(at_start_, [](const EnabledWorker& worker) { return worker.tasks.empty(); })) return false;
  const std::vector<EnabledWorker> now = window_workers(miner_, stop);
  return std::ranges::all_of(at_start_, [&](const EnabledWorker& worker) {
    return std::ranges::count(now, worker.session, &EnabledWorker::session) != 0;
  });
}

}  // namespace filprove::server::lotus
