#include "server/turnstile.hpp"

#include <gtest/gtest.h>

#include <future>
#include <vector>

namespace filprove::server {
namespace {

using namespace std::chrono_literals;

std::future<Turnstile::Place> join(Turnstile& turnstile) {
  const auto entered = std::make_shared<std::promise<Turnstile::Place>>();
  std::future<Turnstile::Place> place = entered->get_future();
  turnstile.wait([entered](Turnstile::Place given) { entered->set_value(std::move(given)); });
  return place;
}

TEST(Turnstile, AFreePlaceGoesToTheNewest) {
  Turnstile turnstile(1, 1h);
  Turnstile::Place inside = join(turnstile).get();
  auto older = join(turnstile), newer = join(turnstile);
  inside.reset();
  inside = newer.get();
  EXPECT_EQ(older.wait_for(0s), std::future_status::timeout);
  inside.reset();
  EXPECT_TRUE(older.get());
}

TEST(Turnstile, OneWhoNeverLeavesHoldsNobodyUpForLong) {
  Turnstile turnstile(1, 10ms);
  const Turnstile::Place stalled = join(turnstile).get();
  EXPECT_TRUE(join(turnstile).get());
}

// Each newcomer is followed by another, and none leaves.
TEST(Turnstile, TheOldestIsNotPassedOverForEver) {
  Turnstile turnstile(1, 10ms);
  std::vector<Turnstile::Place> inside{join(turnstile).get()};
  const auto oldest = join(turnstile);
  while (inside.size() < 1000 && oldest.wait_for(0s) != std::future_status::ready) {
    inside.push_back(join(turnstile).get());
  }
  EXPECT_LT(inside.size(), 1000);
}

}  // namespace
}  // namespace filprove::server
