#include "filecoin/porep/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <atomic>

#include "base/sizes.hpp"

namespace filprove::filecoin::porep {
namespace {

constexpr size_t kGroupsAtOnce = 1 << 16;  // of three bytes, or four letters

}  // namespace

void append_base64(Bytes& out, ByteView bytes, ThreadPool& pool) {
  const size_t start = out.size();
  out.resize(start + 4 * ceil_div(bytes.size(), 3));
  pool.for_ranges(bytes.size(), 3 * kGroupsAtOnce, [&](size_t begin, size_t end) {
    Bytes text(4 * kGroupsAtOnce + 1);  // OpenSSL ends it with a zero, which must not land in the next range.
    const int size = EVP_EncodeBlock(text.data(), bytes.data() + begin, int(end - begin));
    std::copy_n(text.begin(), size, out.begin() + start + begin / 3 * 4);
  });
}

std::optional<size_t> decode_base64(std::string_view text, char* out, ThreadPool& pool) {
  const size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding > 0 && text.back() != '=')) return std::nullopt;

  std::atomic<bool> valid = true;
  pool.for_ranges(text.size(), 4 * kGroupsAtOnce, [&](size_t begin, size_t end) {
    auto* const bytes = reinterpret_cast<uint8_t*>(out) + begin / 4 * 3;
    if (EVP_DecodeBlock(bytes, as_bytes(text).data() + begin, int(end - begin)) != int((end - begin) / 4 * 3))
      valid = false;
  });
  if (!valid) return std::nullopt;
  return text.size() / 4 * 3 - padding;
}

}  // namespace filprove::filecoin::porep
