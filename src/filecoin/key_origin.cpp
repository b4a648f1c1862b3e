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

class FolderKey final : public engine::KeyOrigin {
 public:
  FolderKey(const KeyFolder& folder, CircuitId circuit_id, uint64_t copy, machine::KeyDemand its_demand)
      : KeyOrigin(key_id(circuit_id, copy), std::move(its_demand), filecoin::circuit(circuit_id)),
        folder_(folder),
        id_(circuit_id) {}

  void require_present() const override { folder_.require_params(id_); }

  engine::OpenKey open(const std::set<std::string>& distrusted, groth16::Backend& backend,
                       ThreadPool& pool) const override {
    if (demand.making_bytes) return opened(std::make_shared<groth16::TestKey>(circuit, backend, pool));
    require_present();
    const auto official = std::make_shared<const groth16::KeyFile>(folder_.params_path(id_), *circuit);
    folder_.require_trusted(id_, official->verifying_key(), folder_.params_path(id_));
    if (!folder_.has_derived(id_)) return opened(official);
    try {
      const auto derived = std::make_shared<derive::DerivedKey>(folder_.derived_path(id_), official, *circuit, pool);
      if (!distrusted.contains(derived->identity())) return opened(derived);
    } catch (const Error& error) {
      warn_of_fallback(error.what());
    }
    return opened(official);
  }

  void warn_of_fallback(const std::string& why) const override {
    log::warn(
        "using the official key for {0}, not the derived one: {1}. Delete that, and run `filprove params derive {0}`",
        id_.name(), why);
  }

 private:
  const KeyFolder& folder_;
  CircuitId id_;
};

}  // namespace

machine::KeyDemand key_demand(CircuitId id) {
  return {id.name(), r1cs::Witness::bytes(*circuit(id)->wide()), uint32_t(id.partitions()), false};
}

std::shared_ptr<const engine::KeyOrigin> key_origin(const KeyFolder& folder, CircuitId id, uint64_t copy) {
  machine::KeyDemand demand = key_demand(id);
  if (folder.must_make(id)) demand.making_bytes = groth16::TestKey::host_bytes(*circuit(id));
  return std::make_shared<FolderKey>(folder, id, copy, std::move(demand));
}

}  // namespace filprove::filecoin
