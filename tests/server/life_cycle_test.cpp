// Starting, draining, and handing a socket on to the next daemon.
#include <unistd.h>

#include "harness.hpp"

namespace filprove::server {
namespace {

class LifeCycle : public Harness {
 protected:
  void start_on_held_socket() {
    std::vector<Listener> listeners;
    listeners.push_back(Listener::adopt(::dup(held.descriptor())));
    daemon.emplace(std::move(listeners), options, test::gated_hardware(shared, urgent));
  }

  const Listener held = Listener::bind(address);
};

TEST_F(LifeCycle, ACallThatComesBeforeTheDaemonOrItsKeysWaitsForThem) {
  const Pending early(client, window_post(1));
  options.preload = {kWindow};
  shared.loads.close();
  start_on_held_socket();
  ASSERT_TRUE(shared.loads.reached());
  ASSERT_TRUE(comes_to_hold(1));
  EXPECT_TRUE(test::eventually([&] { return is_serving(); }));

  shared.loads.open();
  EXPECT_TRUE(proves(early.result(), window_post(1)));
  EXPECT_EQ(shared.count("load"), 1);
}

TEST_F(LifeCycle, ADrainFinishesEarlierCallsServesPoStsAndPassesSealingOn) {
  start_on_held_socket();
  sealing_decodes.close();
  const Pending before(client, sealing(1));
  submit(sealing(2));
  ASSERT_TRUE(comes_to_hold(2));
  ASSERT_TRUE(comes_to_be("degraded"));

  std::future<void> drained = std::async(std::launch::async, [&] { daemon->drain(); });
  EXPECT_TRUE(test::eventually([&] { return !is_serving(); }));

  // As Curio does, it tries again at once.
  auto after = std::async(std::launch::async, [&] {
    const Code first = Pending(client, sealing(3)).status().code;
    return std::pair(first, prove(sealing(3)));
  });
  const Client newcomer(address);
  EXPECT_TRUE(proves(Pending(newcomer, window_post(4)).result(), window_post(4)));
  EXPECT_TRUE(comes_to_hold(2));
  EXPECT_EQ(after.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  EXPECT_EQ(drained.wait_for(std::chrono::seconds(0)), std::future_status::timeout);

  sealing_decodes.open();
  drained.get();
  daemon.reset();
  EXPECT_TRUE(proves(before.result(), sealing(1)));
  EXPECT_EQ(shared.count("quotient"), 3);

  start_on_held_socket();
  const auto [first_attempt, retry] = after.get();
  EXPECT_EQ(first_attempt, Code::unavailable);
  EXPECT_TRUE(proves(retry, sealing(3)));
  EXPECT_EQ(status().total_proofs_completed(), 1);
  EXPECT_TRUE(test::eventually([&] { return is_serving(); }));
}

TEST_F(LifeCycle, WithNoLaneLeftOurCallsFailClearlyAndCuriosGoOnToTheNextDaemon) {
  std::atomic<int> alarms = 0;
  options.engine.on_no_lane_left = [&] { ++alarms; };
  start_on_held_socket();
  shared.steps.close();
  const Pending first(client, failing_at_once(window_post(1)));
  const Pending second(client, failing_at_once(sealing(2)));
  const Pending curios(client, window_post(3));
  ASSERT_TRUE(comes_to_hold(3));
  shared.lost = true;
  shared.steps.open();

  EXPECT_TRUE(test::eventually([&] { return alarms == 1; }));
  EXPECT_EQ(metric("filprove_lane_retired", R"(lane="cpu")"), 1);
  daemon->drain();
  for (const Pending* call : {&first, &second}) {
    EXPECT_EQ(call->result().status(), Result::FAILED);
    const std::string& message = call->result().error_message();
    EXPECT_TRUE(holds(message, {"no GPU is left", "only a new process"}));
  }
  EXPECT_EQ(curios.status().code, Code::unavailable);
  stop();
}

}  // namespace
}  // namespace filprove::server
