// Makes a derived key from the official one alone. Let F be the Fourier transform, J multiply place j by j, and H be
// the official list h with infinity after it. Two transforms give G and U, and two more for each vector o of
// offsets that is not all zeros give its W and V:
//
//   G = F⁻¹H / n        U = −F⁻¹JH / n        W = F(o∘G)        V = F⁻¹JW
//
// The rows' points are G, and the variables' are l + BᵀV_a + AᵀV_b + CᵀU. docs/derived-key.md shows why.
#pragma once

#include <filesystem>

#include "base/progress.hpp"
#include "derive/derived_key.hpp"

namespace filprove::derive {

// Where the finished transforms wait for the rest, so that an interrupted derivation goes on from there.
std::filesystem::path work_folder(const std::filesystem::path& output);

// What a derivation needs at most. The RAM leaves out the circuit, and the disk's share includes the key itself.
uint64_t host_bytes(const r1cs::Circuit& circuit, size_t capacity);
uint64_t disk_bytes(const r1cs::Circuit& circuit);

// Whether `path` holds that key's derived form in its best version, by its header and its checksum. It logs what is
// wrong with any other file.
bool is_derived(const std::filesystem::path& path, const groth16::KeyFile& official, const r1cs::Circuit& circuit,
                ThreadPool& pool);

// `output` appears whole, in the place of any other file, or not at all. It fails before any work if there is no room,
// or if another process is deriving the same file. Progress is in products.
void derive_key(const groth16::KeyFile& official, const r1cs::Circuit& circuit, const std::filesystem::path& output,
                groth16::GroupArithmetic& arithmetic, ThreadPool& pool, const Progress& progress);

}  // namespace filprove::derive
