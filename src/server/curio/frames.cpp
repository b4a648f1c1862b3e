#include "server/curio/frames.hpp"

#include <array>
#include <utility>

#include "base/bytes.hpp"

namespace filprove::server {
namespace {

// A frame begins with its payload's length in three bytes, its type, its flags, and its stream in four.
constexpr size_t kHeaderBytes = 9;
constexpr uint8_t kHeaders = 1, kPushPromise = 5, kContinuation = 9;
constexpr uint8_t kEndHeaders = 4;

constexpr std::array<uint8_t, 17> kGoAway{
    0,    0,    8,    7,    0,  // eight bytes of type GOAWAY, no flags
    0,    0,    0,    0,        // on stream 0
    0x7f, 0xff, 0xff, 0xff,     // last stream: the highest there can be
    0,    0,    0,    0,        // NO_ERROR
};

// The length of the longest run of whole frames at the front that leaves no header block open.
size_t whole_frames(ByteView bytes) {
  size_t whole = 0;
  for (size_t at = 0; at + kHeaderBytes <= bytes.size();) {
    const uint8_t type = bytes[at + 3], flags = bytes[at + 4];
    at += kHeaderBytes + (size_t{bytes[at]} << 16 | size_t{bytes[at + 1]} << 8 | bytes[at + 2]);
    const bool holds_headers = type == kHeaders || type == kPushPromise || type == kContinuation;
    if (at <= bytes.size() && (!holds_headers || (flags & kEndHeaders) != 0)) whole = at;
  }
  return whole;
}

}  // namespace

std::string OutgoingFrames::add(std::string_view bytes) {
  unfinished_ += bytes;
  const std::string whole = unfinished_.substr(0, whole_frames(as_bytes(unfinished_)));
  unfinished_.erase(0, whole.size());
  has_begun_ |= !whole.empty();
  return whole + go_away_if_due();
}

std::string OutgoingFrames::add_go_away() {
  owes_go_away_ = true;
  return go_away_if_due();
}

std::string OutgoingFrames::go_away_if_due() {
  return has_begun_ && std::exchange(owes_go_away_, false) ? std::string(as_text(kGoAway)) : "";
}

}  // namespace filprove::server
