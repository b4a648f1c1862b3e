// Failed requests, kept so that they can be run again.
//
// A replay file, version 1, is the line "filprove replay 1", the SHA-256 of the rest, and a Record of replay.proto.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/thread_pool.hpp"
#include "filecoin/request.hpp"

namespace filprove::service {

// Only its owner can read the file.
void write_replay(const std::filesystem::path& path, const filecoin::Request& request, const std::string& label);

// Fails with Fault::input.
filecoin::Request read_replay(const std::filesystem::path& path);

// The newest failures that fit in `max_bytes`, and at most kMaxFiles. Files of other names are left alone.
class ReplayFolder {
 public:
  static constexpr size_t kMaxFiles = 100;

  // "failed" in systemd's $STATE_DIRECTORY, else "filprove/failed" in the user's state folder. Empty if there is none.
  static std::optional<std::filesystem::path> default_path();

  ReplayFolder(std::filesystem::path path, uint64_t max_bytes);  // makes the folder only when a request fails

  // Returns at once. The log tells where the file went, or why there is none. The destructor waits for it.
  void keep(const std::string& job_id, std::shared_ptr<const filecoin::Request> request, const std::string& label);

 private:
  void save(const std::string& job_id, const filecoin::Request& request, const std::string& label) const;
  void remove_oldest() const;

  const std::filesystem::path path_;
  const uint64_t max_bytes_;
  std::atomic<uint64_t> waiting_bytes_ = 0;
  ThreadPool writer_{1};
};

}  // namespace filprove::service
