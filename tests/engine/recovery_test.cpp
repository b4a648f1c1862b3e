// The fault table of docs/engine.md, row by row.
#include "engine/recovery.hpp"

#include <gtest/gtest.h>

namespace filprove::engine {
namespace {

std::string remedy_for(const Incident& incident) {
  const Remedy remedy = decide(incident);
  std::string text =
      std::array{"retry", "plain methods", "other source", "leave lane", "fail", "fail all"}[size_t(remedy.next)];
  if (remedy.strike) text += ", strike";
  if (remedy.reload) text += ", reload";
  if (remedy.examine) text += ", examine";
  return text;
}

Incident beside_a_good_card(Incident incident) {
  incident.other_lane = incident.other_card = true;
  return incident;
}

TEST(Recovery, TheFastMethodsAreBlamedForAWrongProofBeforeTheKeyOrTheCard) {
  EXPECT_EQ(remedy_for({Fault::device, Stage::verify, true, true}), "plain methods");
  EXPECT_EQ(remedy_for(beside_a_good_card({Fault::device, Stage::verify, false, true})), "plain methods");
}

TEST(Recovery, ASourceThatIsWithdrawnCostsNoStrike) {
  EXPECT_EQ(remedy_for({Fault::device, Stage::verify, true}), "other source");
  EXPECT_EQ(remedy_for({Fault::key, Stage::key, true}), "other source");
  EXPECT_EQ(remedy_for({Fault::system, Stage::sums, true}), "other source");
}

Incident for_the_second_time(Incident incident) {
  incident.strikes = 1;
  return incident;
}

TEST(Recovery, AWrongProofIsComputedAgainOnceOrElsewhere) {
  const Incident wrong{Fault::device, Stage::verify};
  EXPECT_EQ(remedy_for(wrong), "retry, strike, reload");
  EXPECT_EQ(remedy_for(beside_a_good_card(wrong)), "retry, strike, reload, examine");
  EXPECT_EQ(remedy_for(for_the_second_time(wrong)), "fail, strike, reload, examine");
}

TEST(Recovery, ACardsFaultFailsAJobOnlyTheSecondTimeAndIfThereIsNoOtherCard) {
  for (const Stage stage : {Stage::key, Stage::quotient, Stage::sums}) {
    const Incident error{Fault::device, stage};
    EXPECT_EQ(remedy_for(error), "retry, strike, examine");
    EXPECT_EQ(remedy_for(for_the_second_time(error)), "fail, strike, examine");
    EXPECT_EQ(remedy_for(beside_a_good_card(for_the_second_time(error))), "retry, strike, examine");
  }
  EXPECT_EQ(remedy_for({Fault::memory, Stage::sums}), "retry, strike");
  EXPECT_EQ(remedy_for(for_the_second_time({Fault::memory, Stage::sums})), "fail, strike");
}

TEST(Recovery, AFaultThatNoCardWouldEscapeFailsTheJob) {
  EXPECT_EQ(remedy_for(beside_a_good_card({Fault::internal, Stage::sums})), "fail");
  EXPECT_EQ(remedy_for(beside_a_good_card({Fault::key, Stage::sums})), "fail, reload");
  EXPECT_EQ(remedy_for(beside_a_good_card({Fault::key, Stage::key})), "fail all");
}

TEST(Recovery, AKeyWithNoRoomIsPlannedAgainAndThenLeftToOtherLanes) {
  EXPECT_EQ(remedy_for({.fault = Fault::memory, .stage = Stage::key, .may_replan = true}), "retry");
  EXPECT_EQ(remedy_for(beside_a_good_card({Fault::memory, Stage::key})), "leave lane");
  EXPECT_EQ(remedy_for({Fault::memory, Stage::key}), "fail");
}

}  // namespace
}  // namespace filprove::engine
