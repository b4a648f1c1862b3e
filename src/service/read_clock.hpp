#pragma once

#include <functional>

#include "base/clock.hpp"

namespace filprove::service {

using ReadClock = std::function<Clock::time_point()>;  // Clock::now, unless a test sets the time

}  // namespace filprove::service
