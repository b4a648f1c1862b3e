#include "cli/progress_display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <future>
#include <indicators/progress_bar.hpp>
#include <iostream>

namespace filprove::cli {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

ProgressDisplay::ProgressDisplay() {
  namespace option = indicators::option;
  const char* const terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb")) return;
  bar_ = std::make_unique<indicators::ProgressBar>(option::BarWidth{30}, option::ShowPercentage{true},
                                                   option::ShowElapsedTime{true}, option::Stream{std::cerr});
}

ProgressDisplay::~ProgressDisplay() {
  if (bar_) std::cerr << kEraseLine << std::flush;
}

void ProgressDisplay::show(const std::string& activity, double share) {
  if (activity.empty()) return;
  const size_t percent = std::min<size_t>(size_t(share * 100), 99);  // At 100 the bar would end its line.
  if (bar_) {
    bar_->set_option(indicators::option::PrefixText{fmt::format("{:<26}", activity)});
    bar_->set_progress(percent);
  } else if (activity != activity_ || percent / 25 > percent_ / 25) {
    fmt::print(stderr, "{}{}\n", activity, activity == activity_ ? fmt::format(": {}%", percent) : "");
  }
  activity_ = activity;
  percent_ = percent;
}

Progress ProgressDisplay::progress_of(std::string activity) {
  return
      [this, name = std::move(activity)](uint64_t done, uint64_t total) { show(name, double(done) / double(total)); };
}

void watch(const std::function<void()>& work, const std::function<void()>& look) {
  std::future<void> done = std::async(std::launch::async, work);
  while (done.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) look();
  done.get();
}

Prover::Reply prove_showing_progress(Prover& prover, filecoin::Request request) {
  ProgressDisplay display;
  Prover::Reply reply;
  watch([&] { reply = prover.prove(std::make_shared<const filecoin::Request>(std::move(request))); },
        [&] {
          const Prover::Reading reading = prover.read();
          display.show(reading.activity, reading.activity_share);
        });
  return reply;
}

}  // namespace filprove::cli
