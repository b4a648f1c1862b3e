#include "server/curio/field_count.hpp"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>

#include "base/error.hpp"

namespace filprove::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::io::CodedInputStream;

enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };  // proto3 has no groups

// It recurses only as deep as the types nest, and none of ours holds itself.
bool skim(CodedInputStream& in, const Descriptor& type, size_t& fields) {
  while (const uint32_t tag = in.ReadTag()) {
    if (++fields > kMaxFields) fail(Fault::usage, "the request has more than {} fields and vanilla proofs", kMaxFields);
    const uint32_t wire_type = tag & 7;
    uint64_t number = 0;
    int size = wire_type == kFixed64 ? 8 : wire_type == kFixed32 ? 4 : 0;
    const bool is_framed = wire_type == kVarint  ? in.ReadVarint64(&number)
                           : wire_type == kSized ? in.ReadVarintSizeAsInt(&size)
                                                 : size != 0;
    if (!is_framed) return false;

    const auto* field = wire_type == kSized ? type.FindFieldByNumber(int(tag >> 3)) : nullptr;
    if (field == nullptr || field->message_type() == nullptr) {
      if (!in.Skip(size)) return false;
      continue;
    }
    const CodedInputStream::Limit outer = in.PushLimit(size);
    if (!skim(in, *field->message_type(), fields)) return false;
    in.PopLimit(outer);
  }
  return in.ConsumedEntireMessage();
}

}  // namespace

bool has_few_fields(google::protobuf::io::ZeroCopyInputStream& bytes, const Descriptor& type) {
  CodedInputStream in(&bytes);
  size_t fields = 0;
  return skim(in, type, fields);
}

}  // namespace filprove::server
