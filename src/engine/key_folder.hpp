// Where keys are found, and which of them may be used.
#pragma once

#include <filesystem>
#include <optional>

#include "filecoin/circuit_id.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::engine {

enum class TestKeys {
  refuse,        // only the ceremony's keys, known by the digest of their verifying key
  allow,         // any key of the right circuit
  make_missing,  // the same, and a key that has no file is made in memory each time that it is loaded
  make_only,     // missing keys are made, but a file must be the ceremony's
};

struct KeyFolder {
  // `configured`, else $FIL_PROOFS_PARAMETER_CACHE, else /data/zk/params if it exists, else Lotus's folder.
  static std::filesystem::path choose(const std::optional<std::filesystem::path>& configured = {});

  std::filesystem::path path;
  TestKeys test_keys = TestKeys::refuse;

  std::filesystem::path params_path(filecoin::CircuitId id) const { return path / (id.file_stem() + ".params"); }
  std::filesystem::path vk_path(filecoin::CircuitId id) const { return path / (id.file_stem() + ".vk"); }
  std::filesystem::path derived_path(filecoin::CircuitId id) const { return path / (id.file_stem() + ".derived"); }

  bool has_params(filecoin::CircuitId id) const;
  bool has_derived(filecoin::CircuitId id) const;
  bool must_make(filecoin::CircuitId id) const;

  // These fail with Fault::key.
  void require_params(filecoin::CircuitId id) const;  // unless the key can be made
  void require_trusted(filecoin::CircuitId id, const groth16::VerifyingKey& key,
                       const std::filesystem::path& file) const;

  // From the .vk file, or else from the start of the .params file, if it is trusted.
  groth16::VerifyingKey verifying_key(filecoin::CircuitId id) const;
};

}  // namespace filprove::engine
