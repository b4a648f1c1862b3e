// Progress, on standard error: a bar on a terminal, and otherwise a plain line for each new activity.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/progress.hpp"
#include "cli/prover.hpp"

namespace indicators {
class ProgressBar;
}

namespace filprove::cli {

class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay();  // Erases the bar.

  // `share` runs from 0 to 1. An empty activity changes nothing.
  void show(const std::string& activity, double share);
  Progress progress_of(std::string activity);  // which calls show()

 private:
  std::unique_ptr<indicators::ProgressBar> bar_;  // null unless on a terminal
  std::string activity_;
  size_t percent_ = 0;
};

// Runs `work` on another thread, and calls `look` ten times a second meanwhile. Throws what `work` throws.
void watch(const std::function<void()>& work, const std::function<void()>& look);

// Prover::prove, with its progress shown.
Prover::Reply prove_showing_progress(Prover& prover, filecoin::Request request);

}  // namespace filprove::cli
