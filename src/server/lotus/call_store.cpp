#include "server/lotus/call_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace filprove::server::lotus {
namespace {

namespace fs = std::filesystem;
using filecoin::Kind;
using nlohmann::json;

constexpr uint64_t kLongestHead = 256 * kKiB;  // An aggregate has 30 KiB.

File open_or_fail(const fs::path& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) fail(Fault::system, "cannot open {}: {}", path.string(), std::generic_category().message(errno));
  return {descriptor, path.string()};
}

File lock(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(Fault::system, "cannot make {}: {}", folder.string(), error.message());
  File file = open_or_fail(folder / "lock", O_RDWR | O_CREAT);
  if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail(Fault::system, "another daemon keeps its calls in {}", folder.string());
  }
  return file;
}

// With its line break.
std::string head_of(const StoredCall& call) {
  nlohmann::ordered_json head{
      {"version", CallStore::kVersion},   {"miner", call.miner},
      {"kind", names(call.kind).command}, {"sector", {call.id.sector.miner, call.id.sector.number}},
      {"seal_type", call.seal_type},      {"received", call.received}};
  if (call.result && call.result->proof.empty()) head["error"] = call.result->error;
  if (call.result && !call.result->proof.empty()) head["proof"] = to_hex(call.result->proof);
  return head.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

std::string read_head(const File& file) {
  Bytes start(std::min(file.size(), kLongestHead));
  file.read_at(0, start);
  return std::string(as_text(start).substr(0, as_text(start).find('\n')));
}

StoredCall read_call(const fs::path& path) {
  const json head = json::parse(read_head(File::open(path, Fault::system)));
  if (const uint64_t version = head.at("version"); version != CallStore::kVersion) {
    fail(Fault::input, "it has version {}, and this filprove reads version {}", version, CallStore::kVersion);
  }
  const std::string kind = head.at("kind");
  if (kind != names(Kind::porep).command && kind != names(Kind::snap).command)
    fail(Fault::input, "its kind is unknown");
  StoredCall call{.id = {{head.at("sector").at(0), head.at("sector").at(1)}, path.stem()},
                  .miner = head.at("miner"),
                  .kind = kind == names(Kind::porep).command ? Kind::porep : Kind::snap,
                  .seal_type = head.at("seal_type"),
                  .received = head.at("received")};
  if (head.contains("error")) call.result = {.error = head.at("error")};
  if (head.contains("proof")) {
    const std::optional<Bytes> proof = from_hex(head.at("proof").get<std::string>());
    if (!proof) fail(Fault::input, "its proof is not in hex");
    call.result = {.proof = *proof};
  }
  return call;
}

}  // namespace

CallStore::CallStore(fs::path folder) : folder_(std::move(folder)), lock_(lock(folder_)) {
  remove_unfinished_outputs(folder_);
}

CallStore::Contents CallStore::read_all() const {
  Contents contents;
  for (const fs::path& path : fs::directory_iterator(folder_)) {
    if (path.extension() != ".call") continue;
    try {
      contents.calls.push_back(read_call(path));
    } catch (const std::exception& error) {
      contents.unreadable.push_back(fmt::format("{}: {}", path.string(), error.what()));
    }
  }
  std::ranges::sort(contents.calls, {}, &StoredCall::received);
  return contents;
}

void CallStore::write(const StoredCall& call, ByteView body) const {
  const std::string head = head_of(call);
  OutputFile output(path_of(call.id), Existing::replace);
  output.file().write_at(0, as_bytes(head));
  output.file().write_at(head.size(), body);
  output.commit();
  open_or_fail(folder_, O_RDONLY | O_DIRECTORY).flush();
}

// A folder that is gone may only be unmounted.
Bytes CallStore::read_body(const CallId& call) const {
  const File file = File::open(path_of(call), fs::exists(folder_ / "lock") ? Fault::input : Fault::system);
  const uint64_t start = std::min<uint64_t>(read_head(file).size() + 1, file.size());
  Bytes body;
  body.reserve(file.size());  // The head leaves room for the JSON parser, which reads past the end.
  body.resize(file.size() - start);
  file.read_at(start, body);
  return body;
}

void CallStore::remove(const CallId& call) const {
  std::error_code ignored;  // A file that stays is returned again by the next daemon, and the miner takes that well.
  fs::remove(path_of(call), ignored);
}

}  // namespace filprove::server::lotus
