// A parsed field takes dozens of bytes, and may have taken two on the wire. So fields are counted before they are
// parsed.
#pragma once

#include <cstddef>

namespace google::protobuf {
class Descriptor;
namespace io {
class ZeroCopyInputStream;
}
}  // namespace google::protobuf

namespace filprove::server {

inline constexpr size_t kMaxFields = 10'000;  // A full WindowPoSt has 2,349 vanilla proofs.

// Whether the message, with those inside it, is well framed. More than kMaxFields are a Fault::usage.
bool has_few_fields(google::protobuf::io::ZeroCopyInputStream& bytes, const google::protobuf::Descriptor& type);

}  // namespace filprove::server
