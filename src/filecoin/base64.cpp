#include "filecoin/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <atomic>

#include "base/sizes.hpp"

namespace filprove::filecoin {
namespace {

constexpr size_t kGroupsAtOnce = 1 << 16;  // of three bytes, or four letters
constexpr size_t kSpareBytes = 64;         // so that json::padded() need not move what was decoded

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

std::string to_base64(ByteView bytes) {
  Bytes text(4 * ceil_div(bytes.size(), 3) + 1);
  text.resize(EVP_EncodeBlock(text.data(), bytes.data(), int(bytes.size())));
  return std::string(as_text(text));
}

std::optional<Bytes> from_base64(std::string_view text, ThreadPool& pool) {
  std::string joined;
  if (text.find('\n') != std::string_view::npos || text.find('\r') != std::string_view::npos) {
    joined = text;
    std::erase_if(joined, [](char letter) { return letter == '\n' || letter == '\r'; });
    text = joined;
  }
  const size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding > 0 && text.back() != '=')) return std::nullopt;

  Bytes bytes(text.size() / 4 * 3 + kSpareBytes);
  std::atomic<bool> valid = true;
  pool.for_ranges(text.size(), 4 * kGroupsAtOnce, [&](size_t begin, size_t end) {
    const int size = EVP_DecodeBlock(&bytes[begin / 4 * 3], as_bytes(text).data() + begin, int(end - begin));
    if (size != int((end - begin) / 4 * 3)) valid = false;
  });
  if (!valid) return std::nullopt;
  bytes.resize(text.size() / 4 * 3 - padding);
  return bytes;
}

}  // namespace filprove::filecoin
