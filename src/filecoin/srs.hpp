// SnarkPack's SRS, as a key: one file beside the circuits' keys, for every sector size.
#pragma once

#include <string>

#include "base/progress.hpp"
#include "filecoin/key_folder.hpp"
#include "snarkpack/srs.hpp"

namespace filprove::filecoin {

inline constexpr std::string_view kSrsId = "srs";  // where a command takes a circuit's id
inline constexpr std::string_view kSrsFileName = "v28-fil-inner-product-v1.srs";
inline constexpr std::string_view kOfficialSrsDigest = "ae20310138f5ba81451d723f858e3797";

// As the Rust library lists it: the first 32 hex digits of the whole file's BLAKE2b-512. Progress is in bytes.
std::string file_digest(const File& file, const Progress& progress = {});

inline std::filesystem::path srs_path(const KeyFolder& keys) { return keys.path / kSrsFileName; }

// Also for a link that leads nowhere, so that opening it names the link.
bool has_srs(const KeyFolder& keys);

// The folder's SRS if it is trusted, or else Fault::key. Only its digest tells the ceremony's from another, so unless
// test keys are allowed the whole file is hashed, once for as long as it does not change. A folder that makes missing
// keys makes one for so many proofs.
snarkpack::SrsFile open_srs(const KeyFolder& keys, size_t proofs, ThreadPool& pool);

}  // namespace filprove::filecoin
