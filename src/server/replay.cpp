#include "server/replay.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "server/call.hpp"
#include "server/wire.hpp"

namespace filprove::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "filprove replay ";
constexpr std::string_view kFirstLine = "filprove replay 1\n";
constexpr size_t kHeaderBytes = kFirstLine.size() + sizeof(Bytes32);
constexpr std::string_view kPrefix = "failed-";
constexpr std::string_view kExtension = ".replay";

uint64_t vanilla_bytes(const filecoin::Request& request) {
  uint64_t bytes = 0;
  for (const Bytes& proof : request.vanilla) bytes += proof.size();
  return bytes;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

void write_replay(const fs::path& path, const filecoin::Request& request, const std::string& label) {
  OutputFile output(path, Existing::refuse);
  const File& file = output.file();
  if (::fchmod(file.descriptor(), 0600) != 0) fail(Fault::system, "cannot make {} private", path.string());

  const std::string message = to_message(request, log::escape(label)).SerializeAsString();
  file.write_at(0, as_bytes(kFirstLine));
  file.write_at(kFirstLine.size(), sha256({as_bytes(message)}));
  file.write_at(kHeaderBytes, as_bytes(message));
  output.commit();
}

filecoin::Request read_replay(const fs::path& path) {
  const Bytes contents = read_file(path, kMaxMessageBytes + kMiB);
  const std::string_view text = as_text(contents);
  if (!text.starts_with(kMagic)) fail(Fault::input, "{} is not a replay file", path.string());
  if (text.size() >= kHeaderBytes && !text.starts_with(kFirstLine)) {
    fail(Fault::input, "{} is a replay file of another version; this filprove reads version 1", path.string());
  }

  const std::string_view body = text.substr(std::min(text.size(), kHeaderBytes));
  pb::SubmitProofRequest message;
  if (body.empty() || text.substr(kFirstLine.size(), sizeof(Bytes32)) != as_text(sha256({as_bytes(body)})) ||
      !message.ParseFromString(body)) {
    fail(Fault::input, "{} is cut or damaged", path.string());
  }
  return request_from(message);
}

std::optional<fs::path> ReplayFolder::default_path() {
  if (const auto list = environment("STATE_DIRECTORY"); !list.empty()) {
    return fs::path(list.substr(0, list.find(':'))) / "failed";
  }
  if (const auto state = environment("XDG_STATE_HOME"); !state.empty()) return fs::path(state) / "filprove/failed";
  if (const auto home = environment("HOME"); !home.empty()) return fs::path(home) / ".local/state/filprove/failed";
  return {};
}

ReplayFolder::ReplayFolder(fs::path path, uint64_t max_bytes) : path_(std::move(path)), max_bytes_(max_bytes) {}

// When failures come faster than the disk takes them, those in memory stay within the cap too.
void ReplayFolder::keep(const std::string& job_id, std::shared_ptr<const filecoin::Request> request,
                        const std::string& label) {
  const uint64_t bytes = vanilla_bytes(*request) + kKiB;
  if (waiting_bytes_.fetch_add(bytes) + bytes > max_bytes_) {
    waiting_bytes_ -= bytes;
    log::warn("job {}: its request is not kept: replay.max_size, {}, leaves no room", job_id, format_size(max_bytes_));
    return;
  }
  writer_.submit([this, job_id, request = std::move(request), label, bytes] {
    try {
      save(job_id, *request, label);
    } catch (const std::exception& error) {
      log::warn("job {}: its request is not kept: {}", job_id, error.what());
    }
    waiting_bytes_ -= bytes;
  });
}

void ReplayFolder::save(const std::string& job_id, const filecoin::Request& request, const std::string& label) const {
  if (fs::create_directories(path_)) fs::permissions(path_, fs::perms::owner_all);
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const fs::path file = path_ / fmt::format("{}{:%Y%m%dT%H%M%S}Z-{}{}", kPrefix, now, job_id, kExtension);
  write_replay(file, request, label);
  remove_oldest();
  log::warn("job {}: to run it again: filprove replay {}", job_id, file.string());
}

void ReplayFolder::remove_oldest() const {
  std::set<fs::path, std::greater<>> newest_first;
  for (const fs::path& file : fs::directory_iterator(path_)) {
    if (file.filename().string().starts_with(kPrefix) && file.extension() == kExtension) newest_first.insert(file);
  }
  uint64_t bytes = 0;
  size_t files = 0;
  for (const fs::path& file : newest_first) {
    bytes += fs::file_size(file);
    if (++files > kMaxFiles || bytes > max_bytes_) fs::remove(file);
  }
}

}  // namespace filprove::server
