#include "groth16/verifying_key.hpp"

#include "base/hash.hpp"
#include "groth16/list_count.hpp"

namespace filprove::groth16 {
namespace {

constexpr uint64_t kCountOffset = VerifyingKey::encoded_bytes(0) - sizeof(ListCount);

// Calls `visit` on the points before the count, in the file's order.
template <class Key, class Visit>
void for_each_fixed_point(Key& key, const Visit& visit) {
  visit(key.alpha_g1), visit(key.beta_g1), visit(key.beta_g2);
  visit(key.gamma_g2), visit(key.delta_g1), visit(key.delta_g2);
}

[[noreturn]] void damaged(const File& file, uint64_t offset) {
  fail(Fault::key, "{} is damaged, or is not a key: its verifying key has a bad point at byte {}", file.name(), offset);
}

// A stretch of a file that holds finite points.
class PointReader {
 public:
  PointReader(const File& file, uint64_t offset, size_t size) : file_(file), offset_(offset) {
    if (file.size() < offset + size) {
      fail(Fault::key, "{} is cut short: it ends inside its verifying key, after {} bytes", file.name(), file.size());
    }
    bytes_.resize(size);
    file.read_at(offset, bytes_);
  }

  template <class Group>
  void next(Affine<Group>& point, bool check_subgroup) {
    constexpr size_t kBytes = Affine<Group>::kEncodedBytes;
    const auto decoded = Affine<Group>::decode_unchecked(ByteView(bytes_).subspan(used_).template first<kBytes>());
    if (!decoded || decoded->is_infinity() || (check_subgroup && !decoded->in_group())) damaged(file_, offset_ + used_);
    point = *decoded;
    used_ += kBytes;
  }

 private:
  const File& file_;
  uint64_t offset_;
  Bytes bytes_;
  size_t used_ = 0;
};

}  // namespace

VerifyingKey VerifyingKey::read(const std::filesystem::path& path) { return read(File::open(path, Fault::key)); }

VerifyingKey VerifyingKey::read(const File& file) {
  if (file.size() == 0) fail(Fault::key, "{} is empty", file.name());
  VerifyingKey key;
  PointReader fixed(file, 0, encoded_bytes(0));
  for_each_fixed_point(key, [&](auto& point) { fixed.next(point, /*check_subgroup=*/true); });

  const uint32_t inputs = read_count(file, kCountOffset);
  if (inputs == 0 || inputs > kMaxInputs) {
    fail(Fault::key, "{} is damaged: it claims {} inputs, and a key has 1 to {}", file.name(), inputs, kMaxInputs);
  }
  PointReader list(file, encoded_bytes(0), inputs * G1Affine::kEncodedBytes);
  key.ic.resize(inputs);
  for (G1Affine& point : key.ic) list.next(point, /*check_subgroup=*/false);
  return key;
}

Bytes VerifyingKey::encode() const {
  Bytes bytes;
  const auto append = [&]<class Point>(const Point& point) {
    bytes.resize(bytes.size() + Point::kEncodedBytes);
    point.encode(std::span(bytes).template last<Point::kEncodedBytes>());
  };
  for_each_fixed_point(*this, append);
  for (const uint8_t byte : encode_count(ic.size())) bytes.push_back(byte);
  for (const G1Affine& point : ic) append(point);
  return bytes;
}

std::string VerifyingKey::digest() const {
  return to_hex(Hasher::blake2b512().update(encode()).finish()).substr(0, 32);
}

}  // namespace filprove::groth16
