// The engine on real cards.
#include "base/resources.hpp"
#include "cuda/backend.hpp"
#include "groth16/key_file.hpp"
#include "rig.hpp"

namespace filprove::engine {
namespace {

class OnGpu : public Rig {
 protected:
  void SetUp() override {
    const cuda::Devices devices = cuda::find_devices();
    if (devices.usable.empty()) GTEST_SKIP() << "no GPU: " << devices.why_none;
    first = devices.usable.front().ordinal;
    last = devices.usable.back().ordinal;
  }

  void start_on(const std::vector<int>& cards) {
    machine::HardwareOptions choice{.backend = machine::BackendChoice::cuda};
    for (const int card : cards) choice.devices.push_back(std::to_string(card));
    start(machine::Hardware::open(choice));
  }

  void prove_a_mix(size_t count) {
    const std::array requests{request_for(kWindow), request_for(kWinning), long_request(3)};
    std::vector<JobId> jobs(count);
    for (size_t i = 0; i < count; ++i) jobs[i] = submit(requests[i % 3], Priority(i % 4));
    for (const JobId job : jobs) EXPECT_TRUE(proves(job));
  }

  int first = 0, last = 0;
};

// With one card, the two lanes share it.
TEST_F(OnGpu, TheCardsThatAreNamedDoTheWork) {
  for (const std::vector<int>& cards : {std::vector{last}, std::vector{first, last}}) {
    start_on(cards);
    ASSERT_FALSE(outcome(preload(kWindow)).failure);
    prove_a_mix(24);
    const filecoin::Status status = engine->status();
    for (size_t i = 0; i < cards.size(); ++i) {
      EXPECT_EQ(status.lanes[i].ordinal, cards[i]);
      EXPECT_GT(status.lanes[i].busy_seconds, 0);
    }
  }
}

TEST_F(OnGpu, MemoryStaysFlatOverTwoHundredProofs) {
  start_on({first});
  prove_a_mix(50);
  const uint64_t vram_free = engine->status().lanes.front().vram_free;
  const uint64_t ram = peak_resident_bytes();
  for (int round = 0; round < 4; ++round) {
    engine->evict(kWindow);
    prove_a_mix(50);
  }
  EXPECT_GE(engine->status().lanes.front().vram_free + 16 * kMiB, vram_free);
  EXPECT_LE(peak_resident_bytes(), ram + 128 * kMiB);
}

// A backend that the engine does not know of fills the card, with a key whose arena is as large as can be.
TEST_F(OnGpu, AJobFailsOnAFullCardAndTheNextSucceedsOnceItIsFreed) {
  start_on({first});
  ThreadPool pool(2);
  const auto other = cuda::make_backend(first, pool);
  const auto circuit = filecoin::circuit(kWindow);
  groth16::Plan plan = other->plan(*circuit, 1, {.device_bytes = kGiB});
  plan.arena_bytes += other->memory().free - plan.device_bytes - 128 * kMiB;
  auto hog = other->load(groth16::KeyFile(key_folder().params_path(kWindow), *circuit), circuit, plan, {});

  EXPECT_TRUE(fails(submit(request_for(kWindow)), Fault::memory, Stage::key, {"VRAM"}));
  hog.reset();
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
}

}  // namespace
}  // namespace filprove::engine
