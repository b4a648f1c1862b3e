#include "gadgets/sha256.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/hash.hpp"
#include "gadgets/sha256_rows.hpp"
#include "gadgets/sha256_words.hpp"

namespace filprove::gadgets {
namespace {

// The first 32 bits after the point of the `degree`-th roots of the first `count` primes.
template <size_t count>
consteval std::array<uint32_t, count> roots_of_primes(unsigned degree) {
  std::array<uint32_t, count> roots{};
  for (uint64_t n = 2, found = 0; found < count; ++n) {
    uint64_t divisor = 2;
    while (n % divisor != 0) ++divisor;
    if (divisor < n) continue;

    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 36; bit != 0; bit >>= 1) {
      __uint128_t power = 1;
      for (unsigned i = 0; i < degree; ++i) power *= root | bit;
      if (power <= __uint128_t{n} << (32 * degree)) root |= bit;
    }
    roots[found++] = uint32_t(root);
  }
  return roots;
}

constexpr auto kInitialState = roots_of_primes<8>(2);
constexpr auto kRoundConstants = roots_of_primes<64>(3);

// FIPS 180-4, over either set of operations. The order of the calls is the order of the variables.
template <class Operations>
class Sha256 : Operations {
 public:
  using Operations::Operations;

  Num hash(std::span<const Byte> message) {
    std::array<Word, 8> state;
    std::ranges::transform(kInitialState, state.begin(), constant);

    const size_t whole = message.size() / 64 * 64;
    for (size_t at = 0; at < whole; at += 64) compress(state, message.subspan(at, 64));

    std::array<Byte, 128> tail{};
    std::ranges::copy(message.subspan(whole), tail.begin()).out->value = 0x80;
    const size_t end = message.size() - whole < 56 ? 64 : 128;
    for (size_t i = 0; i < 8; ++i) tail[end - 1 - i].value = uint8_t(8 * message.size() >> (8 * i));
    for (size_t at = 0; at < end; at += 64) compress(state, std::span(tail).subspan(at, 64));
    return this->pack_digest(state);
  }

 private:
  using Word = Operations::Word;
  using Operations::constant, Operations::rotate, Operations::shift;

  template <class... Words>
  Word sum(const Words&... operands) {
    return this->add(std::array{operands...});
  }

  Word xor3(const Word& x, const Word& y, const Word& z) { return this->exclusive_or(this->exclusive_or(x, y), z); }

  std::array<Word, 64> schedule(std::span<const Byte> block) {
    std::array<Word, 64> w;
    for (size_t i = 0; i < 16; ++i) w[i] = this->load(block.subspan(4 * i).template first<4>());
    for (size_t i = 16; i < 64; ++i) {
      const Word s0 = xor3(rotate(w[i - 15], 7), rotate(w[i - 15], 18), shift(w[i - 15], 3));
      const Word s1 = xor3(rotate(w[i - 2], 17), rotate(w[i - 2], 19), shift(w[i - 2], 10));
      w[i] = sum(w[i - 16], s0, w[i - 7], s1);
    }
    return w;
  }

  // A round leaves its new a and e as lists of operands. Each is added up only when it is needed, so that after the
  // last round one sum takes in the old state too.
  [[gnu::flatten]] void compress(std::array<Word, 8>& state, std::span<const Byte> block) {
    const std::array<Word, 64> w = schedule(block);
    auto [a, b, c, d, e, f, g, h] = state;
    std::array<Word, 8> next_a{};
    std::array<Word, 7> next_e{};
    for (size_t i = 0; i < 64; ++i) {
      if (i > 0) e = this->add(std::span(next_e).template first<6>());
      const Word s1 = xor3(rotate(e, 6), rotate(e, 11), rotate(e, 25));
      const Word ch = this->choose(e, f, g);
      if (i > 0) a = this->add(std::span(next_a).template first<7>());
      const Word s0 = xor3(rotate(a, 2), rotate(a, 13), rotate(a, 22));
      const Word maj = this->majority(a, b, c);

      const Word k = constant(kRoundConstants[i]);
      next_a = {h, s1, ch, k, w[i], s0, maj, state[0]};
      next_e = {h, s1, ch, k, w[i], d, state[4]};
      h = g, g = f, f = e;
      d = c, c = b, b = a;
    }
    state = {this->add(next_a), sum(state[1], b), sum(state[2], c), sum(state[3], d),
             this->add(next_e), sum(state[5], f), sum(state[6], g), sum(state[7], h)};
    this->close_row();
  }
};

}  // namespace

void write_bytes(const BitRun& bits, std::span<Byte> bytes) {
  for (unsigned i = 0; i < bytes.size(); ++i) {
    const auto variables = uint8_t(std::clamp(int(bits.count) - int(8 * i), 0, 8));
    bytes[i] = {uint8_t(bits.value[i / 8] >> (8 * (i % 8))), variables, bits.first.after(8 * i)};
  }
}

Num sha256(Builder& b, std::span<const Byte> message) {
  return b.recording() ? Sha256<Sha256Rows>(b).hash(message) : Sha256<Sha256Words>(b).hash(message);
}

Num sha256(Builder& b, const Num& left, const Num& right) {
  std::array<Byte, 64> message;
  write_bytes(unpack(b, left), std::span(message).first(32));
  write_bytes(unpack(b, right), std::span(message).last(32));
  return sha256(b, message);
}

Fr sha256_to_field(std::initializer_list<ByteView> parts) {
  return truncate_digest(std::bit_cast<Fr::Limbs>(filprove::sha256(parts)));
}

Fr truncate_digest(Fr::Limbs digest) {
  digest[3] &= UINT64_MAX >> (256 - kCapacity);
  return Fr::from_limbs(digest);
}

}  // namespace filprove::gadgets
