// The fault table of docs/engine.md, row by row.
#include "engine/recovery.hpp"

#include <gtest/gtest.h>

namespace filprove::engine {
namespace {

std::string remedy_for(const Incident& incident) {
  const Remedy remedy = decide(incident);
  std::string text =
      std::array{"retry", "plain methods", "official key", "leave lane", "fail", "fail all"}[size_t(remedy.next)];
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

TEST(Recovery, ADerivedKeyIsBlamedForAWrongProofOrABadFileButNotForADeviceError) {
  EXPECT_EQ(remedy_for({Fault::device, Stage::verify, true}), "official key");
  EXPECT_EQ(remedy_for({Fault::key, Stage::key, true}), "official key");
  EXPECT_EQ(remedy_for({Fault::system, Stage::sums, true}), "official key");
  EXPECT_EQ(remedy_for({Fault::device, Stage::sums, true}), "fail, strike, examine");
}

TEST(Recovery, AWrongProofIsComputedAgainOnceOrElsewhere) {
  Incident wrong{Fault::device, Stage::verify};
  EXPECT_EQ(remedy_for(wrong), "retry, strike");
  EXPECT_EQ(remedy_for(beside_a_good_card(wrong)), "retry, strike, reload, examine");
  wrong.reloads_key_to_retry = true;
  EXPECT_EQ(remedy_for(wrong), "retry, strike, reload");
  wrong.strikes = 1;
  EXPECT_EQ(remedy_for(wrong), "fail, strike, reload, examine");
}

TEST(Recovery, ACardsFaultFailsAJobOnlyIfThereIsNoOtherCard) {
  for (const Stage stage : {Stage::key, Stage::quotient, Stage::sums}) {
    EXPECT_EQ(remedy_for({Fault::device, stage}), "fail, strike, examine");
    EXPECT_EQ(remedy_for(beside_a_good_card({Fault::device, stage})), "retry, strike, examine");
  }
  EXPECT_EQ(remedy_for({Fault::memory, Stage::sums}), "fail, strike");
  EXPECT_EQ(remedy_for(beside_a_good_card({Fault::memory, Stage::sums})), "retry, strike");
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
