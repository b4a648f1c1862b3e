// The .params file of the official ceremony:
//
//   verifying key   h   l   a   b_g1   b_g2   (anything)
//
// Each list is a big-endian u32 count and then uncompressed points.
#pragma once

#include <array>
#include <filesystem>

#include "base/file.hpp"
#include "base/progress.hpp"
#include "base/thread_pool.hpp"
#include "groth16/key_source.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::groth16 {

// Where each part of a circuit's key lies in its file.
class KeyLayout {
 public:
  explicit KeyLayout(const r1cs::Circuit& circuit);

  uint64_t length(List list) const { return lengths_[size_t(list)]; }
  uint64_t count_offset(List list) const { return starts_[size_t(list)]; }
  uint64_t point_offset(List list, uint64_t index) const {
    return count_offset(list) + sizeof(uint32_t) + index * point_bytes(list);
  }
  uint64_t file_bytes() const { return point_offset(List::b_g2, length(List::b_g2)); }

 private:
  std::array<uint64_t, kLists.size()> lengths_, starts_;
};

class KeyFile final : public KeySource {
 public:
  // Reads the verifying key and the five counts, nothing else. Throws Fault::key if the file is absent, empty, cut, or
  // a key of another circuit. It keeps no reference to the circuit.
  KeyFile(const std::filesystem::path& path, const r1cs::Circuit& circuit);
  KeyFile(File file, const r1cs::Circuit& circuit);

  const VerifyingKey& verifying_key() const { return verifying_key_; }

  std::string description() const override { return file_.name(); }
  std::string identity() const override { return identity_; }
  void read(List list, uint64_t first, std::span<uint8_t> out) const override;

 private:
  void check_lists() const;

  File file_;
  std::string identity_;
  KeyLayout layout_;
  VerifyingKey verifying_key_;
};

// Writes a key into an empty file, reading the source from all of the pool's threads. It fails before it reads anything
// if there is no room. Progress is in bytes.
void write_key(const File& file, const r1cs::Circuit& circuit, const VerifyingKey& verifying_key,
               const KeySource& source, ThreadPool& pool, const Progress& progress);

// A .params file and the .vk file beside it, which appear together or not at all, and never over an existing file.
class KeyOutput {
 public:
  // Fails now, before any key is made, if either file exists or there is no room. The circuit must outlive this.
  KeyOutput(const std::filesystem::path& params_path, const r1cs::Circuit& circuit);

  void write(const VerifyingKey& verifying_key, const KeySource& source, ThreadPool& pool, const Progress& progress);

 private:
  const r1cs::Circuit& circuit_;
  std::filesystem::path vk_path_;
  OutputFile params_, vk_;
};

}  // namespace filprove::groth16
