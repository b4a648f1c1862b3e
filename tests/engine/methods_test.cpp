// A card whose fast kernels are wrong goes on with the plain ones.
#include "rig.hpp"

namespace filprove::engine {
namespace {

class FastMethods : public Rig {
 protected:
  FastMethods() { shared.fast_methods = true, shared.kernels = "affine,tensor"; }

  LaneStatus lane() { return engine->status().lanes.front(); }
};

TEST_F(FastMethods, ThatAreWrongCostOneMoreTryAndAreNotUsedAgain) {
  shared.fast_methods_are_wrong = true;
  start();
  EXPECT_TRUE(proves(submit(long_request(2))));
  EXPECT_EQ(shared.count("quotient"), 4);
  EXPECT_EQ(lane().why_plain, "its fast kernels made a wrong proof");
  EXPECT_EQ(lane().kernels, "xyzz,plain");

  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.count("quotient"), 5);
  EXPECT_EQ(shared.count("load"), 1);
}

TEST_F(FastMethods, AreUsedAgainIfThePlainOnesAreNoBetter) {
  shared.wrong_sums = 2;
  start();
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.count("quotient"), 3);
  EXPECT_EQ(lane().why_plain, "");
  EXPECT_EQ(lane().kernels, "affine,tensor");
}

TEST_F(FastMethods, GiveAJobThatIsAlwaysWrongNoEndlessTries) {
  shared.wrong_sums = 100;
  start();
  EXPECT_TRUE(fails(submit(request_for(kWindow)), Fault::device, Stage::verify, {"failed its check"}));
  EXPECT_EQ(shared.count("quotient"), 3);
}

TEST_F(FastMethods, ThatFailASuspectCardsTestLeaveItInService) {
  shared.failing_steps = 1;
  shared.fast_methods_are_wrong = true;
  start();
  outcome(submit(request_for(kWindow)));
  ASSERT_TRUE(eventually([&] { return !lane().suspect; }));
  EXPECT_FALSE(lane().retired);
  EXPECT_EQ(lane().why_plain, "its fast kernels failed a test");
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(lane().wrong_proofs, 0);
}

}  // namespace
}  // namespace filprove::engine
