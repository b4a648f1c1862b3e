// A .params file, as the key of a tiny circuit. A file that opens must begin with its verifying key's own encoding,
// since that is what the digest is of, and every list must be there to read.
#include "groth16/key_file.hpp"

#include <algorithm>

#include "groth16/list_count.hpp"
#include "harness.hpp"
#include "support/random_circuit.hpp"

namespace filprove::fuzz {
namespace {

using namespace groth16;

const r1cs::Circuit& circuit() {
  static const test::RandomCircuit tiny({.copies = 1, .head_aux = 1, .block_aux = 1, .imports = 1});
  return *tiny.circuit();
}

template <class Point>
void append(Bytes& bytes, const Point& point) {
  bytes.resize(bytes.size() + Point::kEncodedBytes);
  point.encode(std::span(bytes).template last<Point::kEncodedBytes>());
}

template <class Point>
void require_one_encoding(ByteView points) {
  for (; !points.empty(); points = points.subspan(Point::kEncodedBytes)) {
    const auto encoded = points.first<Point::kEncodedBytes>();
    const std::optional<Point> point = Point::decode_unchecked(encoded);
    if (!point) continue;
    Bytes again;
    append(again, *point);
    require(std::ranges::equal(again, encoded));
  }
}

}  // namespace

std::vector<Bytes> seeds() {
  const G1Affine g1 = G1::generator().affine();
  const G2Affine g2 = G2::generator().affine();
  Bytes key = VerifyingKey{g1, g1, g2, g2, g1, g2, std::vector(circuit().inputs(), g1)}.encode();
  for (const List list : kLists) {
    for (const uint8_t byte : encode_count(length(circuit(), list))) key.push_back(byte);
    for (uint64_t i = 0; i < length(circuit(), list); ++i) list == List::b_g2 ? append(key, g2) : append(key, g1);
  }
  return {key};
}

bool try_input(ByteView input) {
  File file = File::in_memory("the input");
  file.write_at(0, input);
  std::optional<KeyFile> key;
  if (!accepts(Fault::key, [&] { key.emplace(std::move(file), circuit()); })) return false;

  const Bytes start = key->verifying_key().encode();
  require(as_text(input).starts_with(as_text(start)));
  for (const List list : kLists) {
    Bytes points(length(circuit(), list) * point_bytes(list));
    key->read(list, 0, points);
    list == List::b_g2 ? require_one_encoding<G2Affine>(points) : require_one_encoding<G1Affine>(points);
  }
  return true;
}

}  // namespace filprove::fuzz
