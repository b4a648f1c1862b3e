#include "engine/recovery.hpp"

namespace filprove::engine {

Remedy decide(const Incident& incident) {
  using enum Remedy::Next;
  const bool is_wrong_proof = incident.stage == Stage::verify;

  // The fast methods are blamed first, then a source that the key's origin can do without, and then the card.
  if (is_wrong_proof && incident.fast_methods) return {retry_plain};
  if (incident.source_is_withdrawn) return {retry_other_source};

  // Once may be chance. The examination tells a faulty card from a damaged key, but the last card would stand idle
  // for it.
  const bool has_a_try_left = incident.other_card || incident.strikes + 1 < kMostStrikes;
  const Remedy::Next next = has_a_try_left ? retry : fail_job;
  if (is_wrong_proof)
    return {.next = next, .strike = true, .reload = true, .examine = incident.other_card || !has_a_try_left};
  if (incident.fault == Fault::device) return {.next = next, .strike = true, .examine = true};

  if (incident.stage != Stage::key) {
    if (incident.fault == Fault::memory) return {.next = next, .strike = true};
    return {.next = fail_job, .reload = is_of_a_file(incident.fault)};
  }
  if (incident.fault == Fault::key) return {fail_all};
  if (incident.fault == Fault::memory && incident.may_replan) return {retry};
  return {incident.other_lane ? leave_lane : fail_job};
}

}  // namespace filprove::engine
