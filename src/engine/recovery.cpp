#include "engine/recovery.hpp"

namespace filprove::engine {

Remedy decide(const Incident& incident) {
  using enum Remedy::Next;
  const bool is_wrong_proof = incident.stage == Stage::verify;
  const bool is_of_a_file = incident.fault == Fault::key || incident.fault == Fault::system;
  const Remedy::Next elsewhere = incident.other_card ? retry : fail_job;

  // The fast methods are blamed first, then a derived key, and then the card.
  if (is_wrong_proof && incident.fast_methods) return {retry_plain};
  if (incident.derived && (is_wrong_proof || is_of_a_file)) return {retry_official};

  // Once may be chance. The examination tells a faulty card from a damaged key.
  if (is_wrong_proof && !incident.other_card && incident.strikes + 1 < kMostStrikes) {
    return {retry, true, incident.reloads_key_to_retry};
  }
  if (is_wrong_proof) return {elsewhere, true, true, true};
  if (incident.fault == Fault::device) return {elsewhere, true, false, true};

  if (incident.stage != Stage::key) {
    if (incident.fault == Fault::memory) return {elsewhere, true};
    return {fail_job, false, is_of_a_file};
  }
  if (incident.fault == Fault::key) return {fail_all};
  if (incident.fault == Fault::memory && incident.may_replan) return {retry};
  return {incident.other_lane ? leave_lane : fail_job};
}

}  // namespace filprove::engine
