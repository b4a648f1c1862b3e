// Sealing calls on disk, from before they are acknowledged until the miner has their results.
//
// A call is the file UUID.call. Its first line is JSON:
//
//   {"version":1,"miner":"http://10.0.0.5:2345","kind":"porep","sector":[1000,9],"seal_type":8,"received":MILLISECONDS}
//
// The call follows, as the miner sent it. Once there is a result, the file is replaced by that line alone, with a
// member "proof" in hex, or "error".
#pragma once

#include <optional>

#include "base/file.hpp"
#include "filecoin/circuit_id.hpp"
#include "server/lotus/messages.hpp"

namespace filprove::server::lotus {

struct StoredCall {
  CallId id;
  std::string miner;  // ApiInfo::url
  filecoin::Kind kind{};
  uint64_t seal_type = 0;
  uint64_t received = 0;  // milliseconds since 1970
  std::optional<SealingResult> result;
};

// Any thread may call any method, for different calls. What the system refuses is a Fault::system.
class CallStore {
 public:
  static constexpr uint64_t kVersion = 1;

  // Makes the folder, and keeps other daemons out of it.
  explicit CallStore(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }

  struct Contents {
    std::vector<StoredCall> calls;        // the oldest first
    std::vector<std::string> unreadable;  // each such file, and why. It stays as it is
  };
  Contents read_all() const;

  // Returns once it would survive a power cut. A call with a result needs no body.
  void write(const StoredCall& call, ByteView body = {}) const;

  Bytes read_body(const CallId& call) const;  // a Fault::input if its file is gone
  void remove(const CallId& call) const;

 private:
  std::filesystem::path path_of(const CallId& call) const { return folder_ / (call.uuid + ".call"); }

  std::filesystem::path folder_;
  File lock_;
};

}  // namespace filprove::server::lotus
