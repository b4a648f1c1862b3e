#include "cli/doctor/keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/links.hpp"
#include "service/key_check.hpp"

namespace filprove::cli {
namespace {

// What a daemon would say, for the sector sizes that the config names.
service::Concern without_any_key(const settings::Config& config, const filecoin::KeyFolder& keys) {
  service::Facts facts;
  facts.folder = keys.path.string();
  facts.folder_fault = service::check_folder(keys);
  facts.required = config.required;
  facts.required.insert(facts.required.end(), config.preload.begin(), config.preload.end());
  facts.has_looked_at_keys = true;
  return service::assess(facts).concerns.front();
}

}  // namespace

std::vector<filecoin::CircuitId> examine_key_folder(const settings::Config& config, const filecoin::KeyFolder& keys,
                                                    Findings& report) {
  using filecoin::CircuitId;
  std::vector<CircuitId> present = CircuitId::all();
  std::erase_if(present, [&](CircuitId id) {
    std::error_code unreadable;
    return !exists(symlink_status(keys.params_path(id), unreadable));
  });
  if (present.empty()) {
    const service::Concern fault = without_any_key(config, keys);
    report.add({Grade::failure, "keys", fault.cause, fault.mend});
    return {};
  }
  report.add({Grade::ok, "keys", "the key folder is " + keys.path.string()});
  for (const CircuitId id : CircuitId::all()) {
    const bool is_named = std::ranges::count(config.preload, id) + std::ranges::count(config.required, id) != 0;
    const bool size_is_in_use = std::ranges::count(present, id.sector_size, &CircuitId::sector_size) != 0;
    if (std::ranges::count(present, id) != 0 || !(is_named || size_is_in_use)) continue;
    report.add({is_named ? Grade::failure : Grade::warning, id.name(),
                is_named ? "the config names this key, but " + why_absent(keys.params_path(id))
                         : fmt::format("there is no key, so no {} can be proved", names(id.kind).title),
                service::mend_for(Fault::key, keys, id.name())});
  }
  return present;
}

std::string mend_unused(const filecoin::KeyFolder& keys, const filecoin::DerivedStatus& derived) {
  if (!derived.fix.empty()) return derived.fix;
  return fmt::format("Delete {}, and run `{}`", keys.derived_path(derived.circuit).string(),
                     keys.derive_command(derived.circuit));
}

std::optional<Finding> examine_derived(const filecoin::KeyFolder& keys, const filecoin::DerivedStatus& derived) {
  const filecoin::CircuitId id = derived.circuit;
  if (!derived.fix.empty()) return Finding{Grade::warning, id.name(), derived.describe(), derived.fix};
  if (!derived.wants_deriving()) {
    return derived.is_usable() ? std::optional(Finding{Grade::ok, id.name(), derived.describe()}) : std::nullopt;
  }
  const std::string cost = filecoin::deriving_cost(id);
  return Finding{Grade::warning, id.name(), derived.describe(),
                 fmt::format("Run `{}`. {}{}{}", keys.derive_command(id), filecoin::deriving_gain(id.kind),
                             cost.empty() ? "" : " ", cost)};
}

}  // namespace filprove::cli
