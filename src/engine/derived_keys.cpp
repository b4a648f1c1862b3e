#include "engine/derived_keys.hpp"

#include "base/log.hpp"

namespace filprove::engine {
namespace {

void warn_of(filecoin::CircuitId id, std::string_view why) {
  log::warn(
      "using the official key for {0}, not the derived one: {1}. Delete that, and run `filprove params derive {0}`",
      id.name(), why);
}

}  // namespace

std::shared_ptr<const derive::DerivedKey> open_derived(const KeyFolder& folder, filecoin::CircuitId id,
                                                       const std::shared_ptr<const groth16::KeyFile>& official,
                                                       const std::set<std::string>& distrusted, ThreadPool& pool) {
  if (!official || !folder.has_derived(id)) return nullptr;
  try {
    auto key = std::make_shared<derive::DerivedKey>(folder.derived_path(id), official, *filecoin::circuit(id), pool);
    return distrusted.contains(key->identity()) ? nullptr : key;
  } catch (const Error& error) {
    warn_of(id, error.what());
    return nullptr;
  }
}

void distrust(State& state, Lock& lock, filecoin::CircuitId id, const std::string& identity, std::string_view why) {
  if (!state.distrusted.insert(identity).second) return;
  for (Key& key : state.keys.all()) key.leaving = key.leaving || key.derived == identity;
  state.unlocked(lock, [&] { warn_of(id, why); });
}

}  // namespace filprove::engine
