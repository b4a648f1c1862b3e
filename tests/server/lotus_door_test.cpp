// Sealing calls, among troubles that a real miner cannot be made to cause at will.
#include "lotus_harness.hpp"

namespace filprove::server::lotus {
namespace {

TEST_F(LotusCalls, ACardsFaultIsWaitedOutAndOnlyBadInputIsAnError) {
  shared.failing_steps = 1;
  open();
  const json id = seal(9);
  const json proved = await_returns(1);
  EXPECT_EQ(service->metrics().failed(), 1);
  EXPECT_EQ(proved[0], id);
  EXPECT_EQ(proved[1].get<std::string>().size(), 256);
  EXPECT_EQ(proved[2], nullptr);

  EXPECT_EQ(seal(10, "not base64")["Sector"]["Number"], 10);
  EXPECT_EQ(await_returns(2)[2]["Message"], "the C1 output is not base64, or is cut short");
}

TEST_F(LotusCalls, ACallIsNotAcknowledgedUntilTheDiskTakesIt) {
  open();
  ASSERT_TRUE(miner.call("sealing", "Session").contains("result"));
  fs::rename(settings.state_dir, folder / "unmounted");
  auto id = std::async(std::launch::async, [&] { return seal(9); });
  EXPECT_TRUE(comes_to_say("a sealing call waits to be stored"));
  EXPECT_TRUE(miner.call("sealing", "Session").contains("error"));
  EXPECT_EQ(id.wait_for(0s), std::future_status::timeout);
  fs::rename(folder / "unmounted", settings.state_dir);
  EXPECT_EQ(await_returns(1)[0], id.get());
}

TEST_F(LotusCalls, AResultReachesAMinerThatHasMoved) {
  miner.takes_returns = false;
  open();
  const json id = seal(9);
  EXPECT_TRUE(comes_to_say("results wait for the miner"));
  close();

  ScriptedMiner moved;
  test::spill(settings.api_info_file, std::string(ScriptedMiner::kToken) + ':' + moved.url());
  settings.roles = {};
  open();
  EXPECT_TRUE(eventually([&] { return stored() == 0; }));
  EXPECT_EQ(moved.heard("ReturnSealCommit2").at(0)[0], id);
  EXPECT_TRUE(moved.heard("WorkerConnect").empty());
  EXPECT_EQ(service->metrics().completed(), 0);
  close();
}

}  // namespace
}  // namespace filprove::server::lotus
