#include "snarkpack/aggregate.hpp"

#include <type_traits>

#include "base/error.hpp"

namespace filprove::snarkpack {
namespace {

using CountBytes = std::array<uint8_t, 4>;  // little-endian
constexpr size_t kCountOffset = 5 * Gt::kCompressedBytes + G1Affine::kCompressedBytes;

// The format: calls `visit` on each element, and on the count, in the order of their bytes.
template <class MaybeConstAggregate, class Visit>
void for_each_field(MaybeConstAggregate& proof, CountBytes count, const Visit& visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  const auto both = [&](auto&... pairs) { (each(pairs[0], pairs[1]), ...); };
  both(proof.p, proof.q);
  each(proof.z, proof.s, count);
  for (auto& round : proof.rounds) both(round.p_left, round.p_right);
  for (auto& round : proof.rounds) both(round.q_left, round.q_right);
  for (auto& round : proof.rounds) each(round.z_left, round.z_right);
  for (auto& round : proof.rounds) each(round.s_left, round.s_right);
  each(proof.a, proof.b, proof.c);
  both(proof.v, proof.w, proof.v_opening, proof.w_opening);
}

size_t stated_count(ByteView bytes) {
  size_t count = 0;
  for (size_t i = sizeof(CountBytes); i-- > 0;) count = count << 8 | bytes[kCountOffset + i];
  return count;
}

bool is_possible(size_t count) { return count == padded_count(count) && count <= kMaxProofs; }

size_t checked_count(ByteView bytes) {
  if (bytes.size() < Aggregate::encoded_bytes(2)) {
    fail(Fault::input, "an aggregate has at least {} bytes, and this has {}", Aggregate::encoded_bytes(2),
         bytes.size());
  }
  const size_t count = stated_count(bytes);
  if (!is_possible(count)) {
    fail(Fault::input, "the aggregate claims {} proofs, which is not a power of two from 2 to {}", count, kMaxProofs);
  }
  if (bytes.size() != Aggregate::encoded_bytes(count)) {
    fail(Fault::input, "an aggregate of {} proofs has {} bytes, and this has {}", count,
         Aggregate::encoded_bytes(count), bytes.size());
  }
  return count;
}

}  // namespace

Bytes Aggregate::encode() const {
  Bytes bytes;
  const auto append = [&](ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); };
  for_each_field(*this, std::bit_cast<CountBytes>(uint32_t(count())), [&]<class Field>(const Field& field) {
    if constexpr (std::is_same_v<Field, CountBytes>) {
      append(field);
    } else {
      append(field.compress());
    }
  });
  return bytes;
}

bool Aggregate::is_claimed_by(ByteView bytes) {
  return bytes.size() >= kCountOffset + sizeof(CountBytes) && is_possible(stated_count(bytes));
}

Aggregate Aggregate::decode(ByteView bytes) {
  Aggregate proof{};
  proof.rounds.resize(std::countr_zero(checked_count(bytes)));
  size_t offset = 0;
  for_each_field(proof, {}, [&]<class Field>(Field& field) {
    if constexpr (std::is_same_v<Field, CountBytes>) {
      offset += field.size();
    } else {
      const std::optional<Field> element = Field::decompress(bytes.subspan(offset).first<Field::kCompressedBytes>());
      if (!element) fail(Fault::input, "the aggregate's element at byte {} is not in its subgroup", offset);
      field = *element;
      offset += Field::kCompressedBytes;
    }
  });
  return proof;
}

}  // namespace filprove::snarkpack
