// What a peer may do that is let in, but is neither local nor listed.
#include "harness.hpp"

namespace filprove::server {
namespace {

class UnlistedCall final : public Call {
 public:
  explicit UnlistedCall(const Message& request) : bytes_(request.SerializeAsString()) {}

  const std::string& peer() const override { return peer_; }
  bool is_local_or_listed() const override { return false; }
  size_t size() const override { return bytes_.size(); }
  bool is_open() const override { return true; }
  bool read(Message& request) override { return request.ParseFromString(bytes_); }
  void reply(const Message& /*response*/) override { end.set_value(Code::ok); }
  void refuse(Code code, const std::string& /*reason*/) override { end.set_value(code); }
  void on_hang_up(std::function<void()> /*action*/) override {}
  void after(std::chrono::milliseconds /*delay*/, std::function<void()> /*action*/) override {}

  std::promise<Code> end;

 private:
  const std::string bytes_, peer_ = "ipv4:10.0.0.6:1000";
};

class UnlistedPeer : public Harness {
 protected:
  Code ask(Method method, const Message& request) {
    Methods methods(daemon->service());
    const auto call = std::make_shared<UnlistedCall>(request);
    std::future<Code> end = call->end.get_future();
    methods.handle(method, call);
    return end.get();
  }
};

TEST_F(UnlistedPeer, CancelsNoJobOfAnothersAndTakesNoKeyOutOfRam) {
  options.engine.keys.test_keys = filecoin::TestKeys::make_missing;
  options.engine.memory_budget = 2 * kGiB;
  shared.extra_host_bytes = kGiB;
  shared.steps.close();
  start();
  pb::CancelProofRequest cancel;
  cancel.set_job_id(submit(window_post(1)).job_id());
  EXPECT_EQ(ask(Method::cancel_proof, cancel), Code::permission_denied);
  shared.steps.open();
  EXPECT_TRUE(proves(await(cancel.job_id()), window_post(1)));

  pb::EvictSrsRequest evict;
  evict.set_circuit_id("wpost-2k");
  EXPECT_EQ(ask(Method::evict_srs, evict), Code::permission_denied);
  pb::PreloadSrsRequest preload;
  preload.set_circuit_id("wpost-8m");
  EXPECT_EQ(ask(Method::preload_srs, preload), Code::resource_exhausted);
  EXPECT_EQ(shared.count("free"), 0);
}

}  // namespace
}  // namespace filprove::server
