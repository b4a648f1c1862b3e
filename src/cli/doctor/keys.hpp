// The doctor's checks of which keys are there. They load none.
#pragma once

#include <optional>
#include <vector>

#include "cli/doctor/finding.hpp"
#include "filecoin/derived_status.hpp"
#include "settings/config.hpp"

namespace filprove::cli {

// Reports each key that is missing: a failure if the config names it, and else a warning if its sector size is in use.
// Returns those that are there. If there is none, that is the only finding.
std::vector<filecoin::CircuitId> examine_key_folder(const settings::Config& config, const filecoin::KeyFolder& keys,
                                                    Findings& report);

// Empty if there is no derived key, and one would gain nothing.
std::optional<Finding> examine_derived(const filecoin::KeyFolder& keys, const filecoin::DerivedStatus& derived);

// For a derived key that a proof has had to do without.
std::string mend_unused(const filecoin::KeyFolder& keys, const filecoin::DerivedStatus& derived);

}  // namespace filprove::cli
