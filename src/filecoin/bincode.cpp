// An opening is a 32-bit count of the levels above the base path, and then: if that is zero, root, leaf and path;
// otherwise the paths, root and leaf. A path is a list of levels, each a list of siblings and the node's place.
#include "filecoin/bincode.hpp"

#include <cstring>
#include <optional>

#include "base/error.hpp"

namespace filprove::filecoin {

ByteView BincodeReader::take(size_t count) {
  if (rest_.size() < count) fail(Fault::input, "is cut short");
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

uint64_t BincodeReader::number(size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, take(bytes).data(), bytes);
  return value;
}

void BincodeReader::length(uint64_t expected, std::string_view of) {
  const uint64_t stated = number();
  if (stated != expected) fail(Fault::input, "lists {} {} instead of {}", stated, of, expected);
}

Fr BincodeReader::field() {
  const std::optional<Fr> value = Fr::from_le_bytes(take(32).first<32>());
  if (!value) fail(Fault::input, "holds a hash that is not a field element");
  return *value;
}

void BincodeReader::path(Tree tree, unsigned begin, unsigned end, Opening& opening) {
  length(end - begin, "levels of a Merkle path");
  for (unsigned level = begin; level < end; ++level) {
    length(tree.arity(level) - 1, "siblings of a node");
    for (size_t i = 1; i < tree.arity(level); ++i) opening.path.push_back(field());
    const uint64_t place = number();
    if (place >= tree.arity(level)) fail(Fault::input, "puts a node at place {} of {}", place, tree.arity(level));
    opening.index |= place << tree.bits_below(level);
  }
}

Opening BincodeReader::opening(Tree tree) {
  const unsigned base = base_levels(tree), upper = tree.levels() - base;
  if (number(4) != upper) fail(Fault::input, "holds a Merkle path of another shape of tree");

  Opening result;
  result.path.reserve(tree.path_size());
  if (upper > 0) path(tree, 0, base, result);
  for (unsigned level = base; level < tree.levels(); ++level) path(tree, level, level + 1, result);
  result.root = field();
  result.leaf = field();
  if (upper == 0) path(tree, 0, base, result);
  return result;
}

void BincodeReader::end() const {
  if (!rest_.empty()) fail(Fault::input, "goes on for {} bytes after its end", rest_.size());
}

void BincodeWriter::number(uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) bytes_.push_back(uint8_t(value >> (8 * i)));
}

void BincodeWriter::path(Tree tree, unsigned begin, unsigned end, uint64_t index, std::span<const Fr>& siblings) {
  number(end - begin);
  for (unsigned level = begin; level < end; ++level) {
    const size_t count = tree.arity(level) - 1;
    number(count);
    for (const Fr& sibling : siblings.first(count)) field(sibling);
    siblings = siblings.subspan(count);
    number(tree.digit(index, level));
  }
}

void BincodeWriter::opening(Tree tree, const Opening& opening) {
  const unsigned base = base_levels(tree), upper = tree.levels() - base;
  std::span<const Fr> siblings = opening.path;
  number(upper, 4);
  if (upper > 0) path(tree, 0, base, opening.index, siblings);
  for (unsigned level = base; level < tree.levels(); ++level) path(tree, level, level + 1, opening.index, siblings);
  field(opening.root);
  field(opening.leaf);
  if (upper == 0) path(tree, 0, base, opening.index, siblings);
}

}  // namespace filprove::filecoin
