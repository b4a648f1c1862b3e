#include "snarkpack/transcript.hpp"

#include <string>

#include "base/hash.hpp"

namespace filprove::snarkpack {
namespace {

class Message {
 public:
  template <class... Items>
  explicit Message(std::string_view tag, const Items&... items) {
    append(as_bytes("snarkpack-v1"));  // in V2 too
    append(as_bytes(tag));
    (add(items), ...);
  }

  // Appends big-endian counters from 1 on, until the digest without its top bit is a scalar other than 0 and 1.
  Fr challenge() {
    for (uint64_t counter = 1;; ++counter) {
      append(std::bit_cast<std::array<uint8_t, 8>>(__builtin_bswap64(counter)));
      Bytes32 digest = sha256({bytes_});
      digest.back() &= 0x7f;
      const std::optional<Fr> value = Fr::from_le_bytes(digest);
      if (value && !value->is_zero() && *value != Fr::one()) return *value;
    }
  }

 private:
  void append(ByteView more) { bytes_.insert(bytes_.end(), more.begin(), more.end()); }

  void add(const Fr& scalar) { append(scalar.le_bytes()); }
  void add(const Gt& element) { append(element.encode()); }

  void add(const Bytes32& digest) {
    append(std::bit_cast<std::array<uint8_t, 8>>(uint64_t{digest.size()}));
    append(digest);
  }

  template <class Group>
  void add(const Affine<Group>& point) {
    append(point.compress());
  }

  template <class T>
  void add(const Both<T>& pair) {
    for (const T& item : pair) add(item);
  }

  void add(const Round& round) {
    for (const Gt* z : {&round.z_left, &round.z_right}) add(*z);
    for (const G1Affine* s : {&round.s_left, &round.s_right}) add(*s);
    for (const Both<Gt>* pair : {&round.p_left, &round.p_right, &round.q_left, &round.q_right}) add(*pair);
  }

  Bytes bytes_;
};

template <class... Items>
Fr hash(std::string_view tag, const Items&... items) {
  return Message(tag, items...).challenge();
}

}  // namespace

Fr Transcript::weight(const Aggregate& proof) {
  commitments_ = hash("hcom", proof.p, proof.q);
  return r_ = hash("random-r", commitments_, context_.digest);
}

void Transcript::bind_claims(const Aggregate& proof) { y_ = hash("gipa-0", commitments_, proof.z, proof.s, r_); }

Fr Transcript::fold(const Round& round) {
  const size_t j = rounds_++;
  if (j != 0 || context_.version != Version::v1) y_ = hash("gipa-" + std::to_string(j), y_, round);
  return y_;
}

Fr Transcript::opening_point(const Aggregate& proof) const {
  const Fr x = y_.inverse();
  if (context_.version == Version::v1) return hash("random-z", x, proof.v, proof.w);
  const Fr link = hash("gipa-extra-link", x, proof.a, proof.b, proof.c, proof.rounds.back());
  return hash("random-z", link, proof.v, proof.w, proof.a, proof.b, proof.c);
}

}  // namespace filprove::snarkpack
