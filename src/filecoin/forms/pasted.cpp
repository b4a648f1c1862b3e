#include "filecoin/forms/pasted.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "filecoin/base64.hpp"
#include "filecoin/scheme.hpp"
#include "filecoin/text.hpp"
#include "snarkpack/aggregate.hpp"

namespace filprove::filecoin {
namespace {

constexpr size_t kPartitionBytes = 192;
constexpr std::string_view kBase64Letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

bool is_space(char letter) { return kWhiteSpace.find(letter) != std::string_view::npos; }
bool is_plain(char letter) { return (letter >= ' ' && letter <= '~') || is_space(letter); }

// Without what is gained by being copied from a log or from a JSON string: white space, quotes, and the \ of \/.
std::string letters_of(std::string_view text) {
  text = trimmed(text);
  if (text.size() >= 2 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  std::string letters;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_space(text[i]) && text.substr(i, 2) != "\\/") letters += text[i];
  }
  return letters;
}

// Hex comes first, since its digits are letters of base64 too.
std::optional<Bytes> from_letters(std::string_view letters) {
  if (std::optional<Bytes> bytes = from_hex(letters)) return bytes;
  ThreadPool one(1);
  return from_base64(letters, one);
}

}  // namespace

Bytes32 parse_randomness(std::string_view text) {
  const std::optional<Bytes> bytes = from_letters(letters_of(text));
  if (!bytes || bytes->size() != sizeof(Bytes32)) {
    fail(Fault::usage, "{:?} is not 32 bytes: write 64 hex digits, or 44 letters of base64", text);
  }
  return require_32_bytes(*bytes, "it");
}

Bytes proof_in(Bytes file) {
  if (snarkpack::Aggregate::is_claimed_by(file)) return file;
  const std::string_view text = trimmed(as_text(file));
  require_unpacked(text, "it");
  if (!std::ranges::all_of(text.substr(0, 32), is_plain)) {
    const bool begins_with_point = file[0] >> 6 == 0b10;  // compressed, and finite
    if (begins_with_point || file.size() % kPartitionBytes == 0) return file;
    fail(Fault::input, "it is neither a raw proof nor text: it has {} bytes, and begins with {:?}", file.size(),
         text.substr(0, 8));
  }
  if (text.starts_with('{') || text.starts_with('[')) {
    fail(Fault::input, "it is JSON, not a proof: save only the hex or base64 that it has under proof or ProofBytes");
  }

  const std::string letters = letters_of(text);
  if (const size_t odd = letters.find_first_not_of(kBase64Letters); odd != std::string::npos) {
    fail(Fault::input, "it is text, but neither hex nor base64: {:?} follows its first {} letters",
         letters.substr(odd, 8), odd);
  }
  std::optional<Bytes> proof = from_letters(letters);
  if (!proof || (proof->size() % kPartitionBytes != 0 && !snarkpack::Aggregate::is_claimed_by(*proof))) {
    const bool is_hex = letters.find_first_not_of("0123456789abcdefABCDEFxX") == std::string::npos;
    fail(Fault::input, "it is text of {} letters{}, but each partition of a proof is {} hex digits, or {} of base64",
         letters.size(), is_hex ? "" : ", not all hex", 2 * kPartitionBytes, kPartitionBytes / 3 * 4);
  }
  return std::move(*proof);
}

}  // namespace filprove::filecoin
