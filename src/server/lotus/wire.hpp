// The JSON-RPC of a miner's calls to a worker, and of their answers. Reading fails with Fault::input or Fault::usage.
#pragma once

#include <optional>
#include <set>

#include "base/thread_pool.hpp"
#include "filecoin/request.hpp"
#include "server/lotus/messages.hpp"

namespace filprove::server::lotus {

// The base64 of the largest vanilla proofs, and some more.
inline constexpr uint64_t kMaxCallBytes = filecoin::kMaxVanillaBytes / 2 * 3;

enum class ErrorCode { plain = 1, lost_connection = -1111111 };

std::string_view task_name(filecoin::Kind kind);

// A call, cut into its parts. Each is read only when asked for.
class Call {
 public:
  explicit Call(Bytes body);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  ByteView body() const { return body_; }
  const std::string& method() const { return method_; }  // without "Filecoin."
  std::optional<filecoin::Kind> kind() const;            // of the proof that it asks for

  // Of a sealing call. The first two need no more than its first parameter.
  SectorId sector() const;
  uint64_t seal_type() const;
  filecoin::Request sealing_request(ThreadPool& pool) const;

  PostCall post() const;

  // Whole answers. `result` is JSON.
  std::string answer(std::string_view result) const;
  std::string error(std::string_view message, ErrorCode code = ErrorCode::plain) const;

 private:
  std::string_view param(size_t index) const;

  Bytes body_;
  std::string id_, method_;
  std::vector<std::string_view> params_;
};

// Results.
std::string version_json();
std::string text_json(std::string_view text);
std::string call_id_json(const CallId& call);
std::string task_types_json(const std::set<filecoin::Kind>& kinds);
std::string info_json(const std::vector<std::string>& cards, size_t max_concurrent);
std::string post_json(filecoin::Kind kind, uint64_t proof_type, ByteView proof);
std::string skipped_json(uint64_t miner, const std::vector<uint64_t>& sectors);

}  // namespace filprove::server::lotus
