#include "filecoin/key_origin.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "derive/derived_key.hpp"
#include "groth16/test_key.hpp"

namespace filprove::filecoin {
namespace {

template <class Source>
engine::OpenKey opened(const std::shared_ptr<Source>& source) {
  return {source, std::make_shared<const groth16::VerifyingKey>(source->verifying_key())};
}

}  // namespace

class KeyOrigins::Origin final : public engine::KeyOrigin {
 public:
  Origin(KeyOrigins& all, CircuitId circuit_id, uint64_t copy, machine::KeyDemand its_demand)
      : KeyOrigin(key_id(circuit_id, copy), std::move(its_demand), filecoin::circuit(circuit_id)),
        all_(all),
        folder_(all.folder_),
        id_(circuit_id) {}

  void require_present() const override { folder_.require_params(id_); }

  engine::OpenKey open(groth16::Backend& backend, ThreadPool& pool) const override {
    if (demand.making_bytes) return opened(std::make_shared<groth16::TestKey>(circuit, backend, pool));
    require_present();
    const auto official = std::make_shared<const groth16::KeyFile>(folder_.params_path(id_), *circuit);
    folder_.require_trusted(id_, official->verifying_key(), folder_.params_path(id_));
    const DerivedStatus found = examine_derived_key(folder_, id_);
    if (found.state == DerivedStatus::State::absent) return opened(official);
    try {
      const auto derived = std::make_shared<derive::DerivedKey>(found.path, official, *circuit, pool);
      if (may_use(*derived)) return opened(derived);
    } catch (const Error& error) {
      const bool is_unreadable = error.fault() == Fault::system;
      warn_of_fallback(error.what(), is_unreadable ? kFixUnreadable : fix_for_damage());
      const std::scoped_lock lock(all_.mutex_);
      if (found.is_usable() && !is_unreadable) all_.derived_[found.identity] = {error.what(), true};
    }
    return opened(official);
  }

  bool withdraws_for(const engine::SourceFault& fault) const override {
    const std::scoped_lock lock(all_.mutex_);
    const auto known = all_.derived_.find(fault.identity);
    if (known == all_.derived_.end()) return false;
    DerivedFile& file = known->second;
    if (!file.why_withdrawn && !fault.may_be_chance) file.why_withdrawn = fault.message;
    return file.why_withdrawn.has_value();
  }

 private:
  bool may_use(const derive::DerivedKey& key) const {
    std::unique_lock lock(all_.mutex_);
    DerivedFile& file = all_.derived_[key.identity()];
    const std::optional<std::string> why = file.why_withdrawn;
    const bool is_news = why && !std::exchange(file.is_logged, true);
    lock.unlock();
    if (is_news) warn_of_fallback(*why, fix_for_damage());
    return !why;
  }

  std::string fix_for_damage() const {
    return fmt::format("Delete the .derived file, and run `{}`", folder_.derive_command(id_));
  }

  void warn_of_fallback(const std::string& why, const std::string& fix) const {
    log::warn("using the official key for {}, because the derived key cannot be used: {}. {}", id_.name(), why, fix);
  }

  KeyOrigins& all_;
  const KeyFolder& folder_;
  CircuitId id_;
};

machine::KeyDemand key_demand(CircuitId id, groth16::Form form) {
  return {id.name(), r1cs::Witness::bytes(*circuit(id)->wide()), uint32_t(id.partitions()), false, form};
}

std::shared_ptr<const engine::KeyOrigin> KeyOrigins::of(CircuitId id, bool is_private) {
  machine::KeyDemand demand = key_demand(id);
  if (folder_.must_make(id)) demand.making_bytes = groth16::TestKey::host_bytes(*circuit(id));
  return std::make_shared<Origin>(*this, id, is_private ? ++private_copies_ : 0, std::move(demand));
}

DerivedStatus KeyOrigins::derived_status(CircuitId id) const {
  DerivedStatus status = examine_derived_key(folder_, id);
  const std::scoped_lock lock(mutex_);
  if (const auto known = derived_.find(status.identity); known != derived_.end() && known->second.why_withdrawn) {
    status.state = DerivedStatus::State::unusable;
    status.why_unusable = *known->second.why_withdrawn;
  }
  return status;
}

bool KeyOrigins::is_outdated(CircuitId id, const std::string& loaded_identity, Clock::time_point now) {
  if (!switching_.applies_to(id.kind)) return false;
  const DerivedStatus derived = derived_status(id);
  const std::scoped_lock lock(mutex_);
  Sighting& seen = sightings_[id];
  if (seen.identity != derived.identity) seen = {derived.identity, now};
  return derived.is_usable() && derived.identity != loaded_identity && now - seen.first >= Switching::kUnchangedFor &&
         derive::official_identity(derived.identity) == derive::official_identity(loaded_identity);
}

}  // namespace filprove::filecoin
