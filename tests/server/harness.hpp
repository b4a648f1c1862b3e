// A real daemon on the CPU backend, behind gates, and the calls that tests make to it.
#pragma once

#include <gtest/gtest.h>

#include <future>

#include "server/curio/client.hpp"
#include "server/curio/wire.hpp"
#include "server/daemon.hpp"
#include "support/gated_backend.hpp"
#include "support/metric_values.hpp"
#include "support/paths.hpp"

namespace filprove::server {

using service::read_replay;
using test::kMemoryBytes;
using Result = pb::AwaitProofResponse;

inline constexpr filecoin::CircuitId kWindow{filecoin::Kind::window_post, 2048};
inline constexpr filecoin::CircuitId kWinning{filecoin::Kind::winning_post, 2048};

// Puts a circuit's test key in a folder. Each key is made once for all tests.
void install_key(filecoin::CircuitId circuit, const std::filesystem::path& folder);

// Each seed gives other sectors. All bear one request_id.
pb::SubmitProofRequest window_post(uint64_t seed, pb::Priority priority = pb::HIGH);
pb::SubmitProofRequest winning_post(uint64_t seed);

// A SnapDeals request to the daemon, but Harness decodes it as the WindowPoSt that it holds, which is 100 times
// smaller.
pb::SubmitProofRequest sealing(uint64_t seed);

testing::AssertionResult proves(const Result& result, const pb::SubmitProofRequest& request);
testing::AssertionResult holds(std::string_view text, std::initializer_list<std::string_view> words);

// As our own commands send it. Curio's would be held.
pb::ProveRequest failing_at_once(const pb::SubmitProofRequest& request);

// A call under way on a thread of its own. Destroying it hangs up.
class Pending {
 public:
  Pending(const Client& client, const pb::SubmitProofRequest& prove,
          std::chrono::milliseconds deadline = CallOptions().deadline);
  Pending(const Client& client, const pb::ProveRequest& request,
          std::chrono::milliseconds deadline = CallOptions().deadline);
  Pending(const Client& client, const std::string& await_job);
  Pending(Pending&&) = default;
  ~Pending() { hang_up(); }

  void hang_up() { stop_.request_stop(); }
  bool has_ended() const { return end_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  const CallStatus& status() const { return end_.get().first; }
  const Result& result() const { return end_.get().second; }

 private:
  std::stop_source stop_;
  std::shared_future<std::pair<CallStatus, Result>> end_;
};

class Harness : public testing::Test {
 protected:
  Harness();
  ~Harness() override { stop(); }

  void start(std::optional<Listener> status_listener = {});  // with `options`, which has the key of wpost-2k
  void stop();

  Result prove(const pb::SubmitProofRequest& request) const {
    return Pending(client, failing_at_once(request)).result();
  }
  pb::SubmitProofResponse submit(const pb::SubmitProofRequest& request) const;
  Result await(const std::string& job_id, uint64_t timeout_ms = 0) const;
  pb::GetStatusResponse status() const;
  double metric(std::string_view name, std::string_view label = "") const;  // summed over its series
  [[nodiscard]] bool comes_to_hold(size_t jobs) const;

  bool is_serving() const;  // by gRPC's health check

  // Waits for that readiness, with those words among its causes, once the keys have been looked at.
  [[nodiscard]] bool comes_to_be(std::string_view state, std::string_view words = "") const;

  const test::TempDir folder;
  const Address address{.path = folder / "cuzk.sock"};
  Daemon::Options options;
  test::Controls shared, urgent;
  test::Gate sealing_decodes;
  std::optional<Daemon> daemon;
  const Client client{address};
};

}  // namespace filprove::server
