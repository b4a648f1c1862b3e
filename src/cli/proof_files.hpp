// The files that proofs go to and come from.
#pragma once

#include <filesystem>
#include <vector>

#include "base/bytes.hpp"

namespace filprove::cli {

// Call it before the work, so that no finished proof is lost to a typing mistake, and no input to its proof.
void check_output(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs,
                  bool prints_json);

// The raw bytes, from a file of those, of hex or of base64.
Bytes read_proof(const std::filesystem::path& path);

}  // namespace filprove::cli
