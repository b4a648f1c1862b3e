// An engine on the gated CPU backend. Small PoSts at a low or normal priority stand in for sealing jobs.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "filecoin/engine.hpp"
#include "support/gated_backend.hpp"
#include "support/paths.hpp"

namespace filprove::engine {

using filecoin::CircuitId;
using filecoin::KeyFolder;
using filecoin::TestKeys;
using test::eventually;
using Events = std::vector<std::string>;
using RequestPtr = std::shared_ptr<const filecoin::Request>;

inline constexpr CircuitId kWindow{filecoin::Kind::window_post, 2 * kKiB};
inline constexpr CircuitId kWinning{filecoin::Kind::winning_post, 2 * kKiB};

// Holds the test keys of those two circuits.
const KeyFolder& key_folder();

RequestPtr request_for(CircuitId circuit, uint64_t seed = 0);

// A request that the rig decodes to one job of several wpost-2k partitions, as a PoRep is one job of ten.
RequestPtr long_request(size_t partitions);

uint64_t witness_bytes(CircuitId circuit);
uint64_t key_bytes(CircuitId circuit);  // as the CPU backend plans it

class Rig : public testing::Test {
 protected:
  Rig();
  ~Rig() override;

  // Set `options` and the controls first.
  void start();
  void start(machine::Hardware hardware);
  void start_two_lanes();  // "cpu" and "other", under `shared` and `second`

  JobId submit(const RequestPtr& request, Priority priority = Priority::normal);
  JobId submit(const RequestPtr& request, const filecoin::JobOptions& job_options);
  JobId preload(CircuitId circuit, Displace displace = Displace::nothing);

  // Submits, and waits until the job's witnesses are made.
  JobId submit_ready(const RequestPtr& request, Priority priority = Priority::normal);

  bool has_ended(JobId job);
  filecoin::Outcome outcome(JobId job);  // waits for it

  // Waits, and checks the proof against the request, apart from the engine.
  testing::AssertionResult proves(JobId job);
  testing::AssertionResult fails(JobId job, Fault fault, Stage stage, std::initializer_list<std::string_view> words);

  // The jobs, in the order in which their last steps ran.
  std::vector<JobId> in_lane_order(std::vector<JobId> jobs);

  std::vector<std::string> loaded_keys();  // "wpost-2k on cpu"
  size_t jobs_with_witnesses();

  test::Controls shared, second, urgent;
  test::Gate decoding;                      // for all but WinningPoSt
  std::optional<size_t> damaged_partition;  // of a long request
  filecoin::EngineOptions options;
  std::optional<filecoin::Engine> engine;

 private:
  filecoin::Completion record();
  std::shared_ptr<const filecoin::Task> decode(const filecoin::Request& request) const;

  std::mutex mutex_;
  std::map<JobId, filecoin::Outcome> outcomes_;
  std::map<JobId, RequestPtr> requests_;
};

}  // namespace filprove::engine
