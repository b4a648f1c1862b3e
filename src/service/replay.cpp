#include "service/replay.hpp"

#include <fmt/chrono.h>
#include <replay.pb.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/sizes.hpp"

namespace filprove::service {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "filprove replay ";
constexpr std::string_view kFirstLine = "filprove replay 1\n";
constexpr size_t kHeaderBytes = kFirstLine.size() + sizeof(Bytes32);
constexpr uint64_t kMaxFileBytes = 257 * kMiB;  // a little more than any door takes
constexpr std::string_view kPrefix = "failed-";
constexpr std::string_view kExtension = ".replay";

replay::Record to_record(const filecoin::Request& request, const std::string& label) {
  replay::Record record;
  record.set_label(label);
  record.set_kind(int(request.kind) + 1);
  record.set_sector_size(request.sector_size);
  record.set_proof_type(request.proof_type.value_or(0));
  record.set_sector(request.sector.value_or(0));
  record.set_miner(request.miner);
  record.set_randomness(as_text(request.randomness));
  record.set_partition_index(request.partition_index);
  record.set_comm_r_old(as_text(request.comm_r_old));
  record.set_comm_r_new(as_text(request.comm_r_new));
  record.set_comm_d_new(as_text(request.comm_d_new));
  record.set_unaggregated(request.unaggregated);
  if (request.kind == filecoin::Kind::porep && request.vanilla.size() == 1) {
    record.set_c1(as_text(request.vanilla[0]));
  } else {
    for (const Bytes& proof : request.vanilla) record.add_vanilla(as_text(proof));
  }
  return record;
}

filecoin::Request request_from(const replay::Record& record) {
  const auto bytes_of = [](std::string_view text) { return Bytes(text.begin(), text.end()); };
  filecoin::Request request{
      .kind = filecoin::kKinds[record.kind() - 1],
      .sector_size = record.sector_size(),
      .miner = record.miner(),
      .randomness = bytes_of(record.randomness()),
      .partition_index = record.partition_index(),
      .comm_r_old = bytes_of(record.comm_r_old()),
      .comm_r_new = bytes_of(record.comm_r_new()),
      .comm_d_new = bytes_of(record.comm_d_new()),
      .unaggregated = record.unaggregated(),
  };
  if (record.proof_type() != 0 || record.sector_size() == 0) request.proof_type = record.proof_type();
  if (record.sector() != 0) request.sector = record.sector();
  if (!record.c1().empty()) request.vanilla.push_back(bytes_of(record.c1()));
  for (const std::string& proof : record.vanilla()) request.vanilla.push_back(bytes_of(proof));
  return request;
}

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

  const std::string message = to_record(request, log::escape(label)).SerializeAsString();
  file.write_at(0, as_bytes(kFirstLine));
  file.write_at(kFirstLine.size(), sha256({as_bytes(message)}));
  file.write_at(kHeaderBytes, as_bytes(message));
  output.commit();
}

filecoin::Request read_replay(const fs::path& path) {
  const Bytes contents = read_file(path, kMaxFileBytes);
  const std::string_view text = as_text(contents);
  if (!text.starts_with(kMagic)) fail(Fault::input, "{} is not a replay file", path.string());
  if (text.size() >= kHeaderBytes && !text.starts_with(kFirstLine)) {
    fail(Fault::input, "{} is a replay file of another version; this filprove reads version 1", path.string());
  }

  const std::string_view body = text.substr(std::min(text.size(), kHeaderBytes));
  replay::Record record;
  if (body.empty() || text.substr(kFirstLine.size(), sizeof(Bytes32)) != as_text(sha256({as_bytes(body)})) ||
      !record.ParseFromString(body) || record.kind() < 1 || record.kind() > int(filecoin::kKinds.size())) {
    fail(Fault::input, "{} is cut or damaged", path.string());
  }
  return request_from(record);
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

}  // namespace filprove::service
