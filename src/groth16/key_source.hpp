// A proving key as a backend reads it: five lists of points, in the official file's order and encoding.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "groth16/derived.hpp"
#include "math/curve.hpp"
#include "r1cs/circuit.hpp"

namespace filprove::groth16 {

enum class List { h, l, a, b_g1, b_g2 };
inline constexpr std::array kLists{List::h, List::l, List::a, List::b_g1, List::b_g2};

// A derived key has other lists h and l, and gives the same proofs for less work. See docs/derived-key.md.
enum class Form { official, derived };

constexpr std::string_view name(List list) { return std::array{"h", "l", "a", "b_g1", "b_g2"}[size_t(list)]; }
constexpr size_t point_bytes(List list) {
  return list == List::b_g2 ? G2Affine::kEncodedBytes : G1Affine::kEncodedBytes;
}

// The variables that have a point in a list other than h. Variable v's point is number density.rank(v).
inline const Mask& density(const r1cs::Circuit& circuit, List list) {
  if (list == List::l) return circuit.aux_mask();
  return list == List::a ? circuit.in_a() : circuit.in_b();
}

// The official h has a point for each coefficient of h(X). The derived one has one for each row, then for each input.
inline uint64_t length(const r1cs::Circuit& circuit, List list, Form form = Form::official) {
  if (list != List::h) return density(circuit, list).count();
  if (form == Form::derived) return uint64_t{circuit.rows()} + circuit.inputs();
  return (uint64_t{1} << circuit.domain_log2()) - 1;
}

// Its lists have the lengths that its circuit asks for: whoever makes one has checked.
class KeySource {
 public:
  virtual ~KeySource() = default;

  // Names the key in messages.
  virtual std::string description() const = 0;

  // The same for two sources only if they have the same points, so that cards can share one host copy of them. Empty if
  // there is no telling.
  virtual std::string identity() const { return {}; }

  // What a derived key was made for. Empty for an official one.
  virtual std::optional<Offsets> offsets() const { return {}; }
  Form form() const { return offsets() ? Form::derived : Form::official; }

  // Whether reading it puts a backend to work, which takes some of that backend's memory.
  virtual bool is_computed() const { return false; }

  // Fills `out` with uncompressed big-endian points of a list, from number `first` on. The points are not checked.
  // Many threads may call it at once.
  virtual void read(List list, uint64_t first, std::span<uint8_t> out) const = 0;
};

// Throws the error for a point that does not decode, or is not on the curve.
[[noreturn]] void reject_point(const KeySource& source, List list, uint64_t index);

}  // namespace filprove::groth16
