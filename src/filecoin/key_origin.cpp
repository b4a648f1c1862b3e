#include "filecoin/key_origin.hpp"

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
    if (!folder_.has_derived(id_)) return opened(official);
    try {
      const auto derived = std::make_shared<derive::DerivedKey>(folder_.derived_path(id_), official, *circuit, pool);
      if (may_use(derived->identity())) return opened(derived);
    } catch (const Error& error) {
      warn_of_fallback(error.what());
    }
    return opened(official);
  }

  bool withdraws_for(const engine::SourceFault& fault) const override {
    const std::scoped_lock lock(all_.mutex_);
    const auto known = all_.derived_.find(fault.identity);
    if (known == all_.derived_.end()) return false;
    DerivedFile& file = known->second;
    if (!file.is_withdrawn && !fault.may_be_chance) file = {true, fault.message};
    return file.is_withdrawn;
  }

 private:
  bool may_use(const std::string& identity) const {
    std::unique_lock lock(all_.mutex_);
    DerivedFile& file = all_.derived_[identity];
    const DerivedFile found = std::exchange(file, {file.is_withdrawn});
    lock.unlock();
    if (!found.unlogged_cause.empty()) warn_of_fallback(found.unlogged_cause);
    return !found.is_withdrawn;
  }

  void warn_of_fallback(const std::string& why) const {
    log::warn(
        "using the official key for {0}, not the derived one: {1}. Delete that, and run `filprove params derive {0}`",
        id_.name(), why);
  }

  KeyOrigins& all_;
  const KeyFolder& folder_;
  CircuitId id_;
};

machine::KeyDemand key_demand(CircuitId id) {
  return {id.name(), r1cs::Witness::bytes(*circuit(id)->wide()), uint32_t(id.partitions()), false};
}

std::shared_ptr<const engine::KeyOrigin> KeyOrigins::of(CircuitId id, bool is_private) {
  machine::KeyDemand demand = key_demand(id);
  if (folder_.must_make(id)) demand.making_bytes = groth16::TestKey::host_bytes(*circuit(id));
  return std::make_shared<Origin>(*this, id, is_private ? ++private_copies_ : 0, std::move(demand));
}

}  // namespace filprove::filecoin
