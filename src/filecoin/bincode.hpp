// The format of most vanilla proofs: fields in order, little-endian, each list after a 64-bit length.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"
#include "filecoin/trees.hpp"

namespace filprove::filecoin {

// The proof type fixes every length, so a length field is only ever compared: it decides no allocation.
// Fails with Fault::input, in words that follow "the vanilla proof".
class BincodeReader {
 public:
  explicit BincodeReader(ByteView bytes) : rest_(bytes) {}

  uint64_t number(size_t bytes = 8);
  void length(uint64_t expected, std::string_view of);
  ByteView take(size_t count);
  Fr field();
  Opening opening(Tree tree);
  void end() const;

 private:
  void path(Tree tree, unsigned begin, unsigned end, Opening& opening);

  ByteView rest_;
};

class BincodeWriter {
 public:
  void number(uint64_t value, size_t bytes = 8);
  void append(ByteView bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  void field(const Fr& value) { append(value.le_bytes()); }
  void opening(Tree tree, const Opening& opening);
  Bytes finish() { return std::move(bytes_); }

 private:
  void path(Tree tree, unsigned begin, unsigned end, uint64_t index, std::span<const Fr>& siblings);

  Bytes bytes_;
};

}  // namespace filprove::filecoin
