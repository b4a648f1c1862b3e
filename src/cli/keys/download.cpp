#include "cli/keys/download.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <thread>

#include "base/file.hpp"
#include "base/links.hpp"
#include "base/log.hpp"
#include "cli/keys/http.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMostWrongFiles = 2;  // The first may be the fault of an earlier run.
constexpr long kRangeNotSatisfiable = 416;

File open(const fs::path& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) fail(Fault::system, "cannot open {}: {}", path.string(), std::strerror(errno));
  return {descriptor, path.string()};
}

Progress progress_of(const DownloadOptions& options, const std::string& activity) {
  return [&options, activity](uint64_t done, uint64_t total) { options.show(activity, double(done) / double(total)); };
}

bool is_right(const fs::path& path, const OfficialFile& file, const DownloadOptions& options) {
  return fs::file_size(path) >= file.key_bytes &&
         file_digest(path, progress_of(options, "checking " + file.label)) == file.digest;
}

// Why one request did not complete the file.
struct Setback {
  std::string cause;
  bool hopeless = false;  // with this gateway
};

// A reply that cannot be a stretch of the file.
struct WrongReply : std::runtime_error {
  using runtime_error::runtime_error;
};

// One file. Its partial copy only ever grows, until it is whole and its digest decides.
class Download {
 public:
  Download(const OfficialFile& file, const fs::path& folder, const DownloadOptions& options)
      : file_(file),
        options_(options),
        target_(folder / file.name),
        path_(partial_path(folder, file)),
        partial_(open(path_, O_RDWR | O_CREAT | O_NOFOLLOW)),
        size_(partial_.size()),
        gateways_(options.gateways.begin(), options.gateways.end()) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;

  ~Download() {
    if (size_ == 0) unlink(path_.c_str());
  }

  void run() {
    for (unsigned wrong_files = 0;;) {
      complete();
      partial_.flush();
      if (is_right(path_, file_, options_)) return fs::rename(path_, target_);
      shorten(0);
      turn_from({fmt::format("the file does not have the digest {}", file_.digest)}, ++wrong_files == kMostWrongFiles);
    }
  }

 private:
  void complete() {
    for (unsigned in_vain = 0;;) {
      const uint64_t before = size_;
      const std::optional<Setback> setback = request();
      if (!setback) return;
      in_vain = size_ > before ? 0 : in_vain + 1;
      turn_from(*setback, in_vain == options_.tries);
      if (in_vain != 0 && !setback->hopeless) std::this_thread::sleep_for(options_.pause * (1U << (in_vain - 1)));
    }
  }

  // Moves on to the next gateway, or fails.
  void turn_from(const Setback& setback, bool give_up) {
    const std::string news = fmt::format("{} from {}{}: {}", file_.label, gateways_.front(), file_.cid, setback.cause);
    if (!setback.hopeless) gateways_.push_back(gateways_.front());
    gateways_.pop_front();
    if (!give_up && !gateways_.empty()) return log::warn("{}; trying again", news);
    fail(Fault::system, "cannot get {}. {}IPFS_GATEWAY names another source", news,
         size_ == 0 ? "" : fmt::format("The next run goes on after the {} that came. ", format_size(size_)));
  }

  std::optional<Setback> request() {
    const uint64_t before = size_;
    HttpResult result;
    try {
      result = http_get(gateways_.front() + file_.cid, size_, options_.patience,
                        [this](const HttpBody& at, ByteView piece) { append(at, piece); });
    } catch (const WrongReply& wrong) {
      shorten(before);
      return Setback{wrong.what(), true};
    }
    if (result.status == kRangeNotSatisfiable && size_ >= file_.key_bytes) return {};
    if (!result.fault.empty()) {
      return Setback{result.fault, result.status / 100 == 4 && result.status != 408 && result.status != 429};
    }
    const uint64_t end = result.body.offset;
    if (end >= result.body.file_size.value_or(file_.key_bytes)) {
      shorten(std::min(size_, end));
      return {};
    }
    if (!result.body.file_size) shorten(before);  // Such as a page of excuses.
    return Setback{fmt::format("it stopped after {} bytes", end)};
  }

  // What is here already is passed over, so a server that begins again from the start loses us nothing.
  void append(const HttpBody& at, ByteView piece) {
    const uint64_t end = at.offset + piece.size(), most = file_.key_bytes + file_.most_further_bytes;
    const uint64_t total = std::max(at.file_size.value_or(file_.key_bytes), end);
    if (total < file_.key_bytes || total > most) {
      throw WrongReply(fmt::format("it offers {} bytes, and the key takes {}", total, file_.key_bytes));
    }
    if (at.offset > size_) throw WrongReply(fmt::format("it began at byte {}, not {}", at.offset, size_));
    if (end > size_) {
      partial_.write_at(size_, piece.last(end - size_));
      size_ = end;
    }
    options_.show("fetching " + file_.label, double(end) / double(total));
  }

  void shorten(uint64_t size) {
    fs::resize_file(path_, size);
    size_ = size;
  }

  const OfficialFile& file_;
  const DownloadOptions& options_;
  fs::path target_, path_;
  File partial_;
  uint64_t size_;
  std::deque<std::string> gateways_;
};

// Where the file system has no locks, the digests still keep a mixed file out.
File lock_folder(const fs::path& folder) {
  if (is_dangling_link(folder)) fail(Fault::system, "{}", why_absent(folder));
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(Fault::system, "cannot make the folder {}: {}", folder.string(), error.message());
  File lock = open(folder, O_RDONLY | O_DIRECTORY);
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail(Fault::system, "another filprove is fetching into {}", folder.string());
  }
  return lock;
}

void require_room(const std::vector<OfficialFile>& files, const fs::path& folder) {
  uint64_t needed = 0;
  for (const OfficialFile& file : files) {
    const fs::path partial = partial_path(folder, file);
    needed += file.key_bytes - std::min<uint64_t>(file.key_bytes, fs::exists(partial) ? fs::file_size(partial) : 0);
  }
  const fs::space_info space = fs::space(folder);
  if (space.capacity != 0 && space.available < needed) {
    fail(Fault::system, "no room in {}: the keys take {} more, and {} is free. Name another folder with --params",
         folder.string(), format_size(needed), format_size(space.available));
  }
}

}  // namespace

std::vector<std::string> choose_gateways() {
  const char* const variable = std::getenv("IPFS_GATEWAY");
  if (variable == nullptr || *variable == '\0') {
    return {"https://filecoin-proofs.chainsafe.dev/ipfs/", "https://vault.ezpdpz.net/ipfs/"};
  }
  const std::string gateway = variable;
  if (!gateway.starts_with("http://") && !gateway.starts_with("https://")) {
    fail(Fault::usage, "IPFS_GATEWAY is {:?}, and must be a URL such as https://example.org/ipfs/", gateway);
  }
  return {gateway.ends_with('/') ? gateway : gateway + '/'};
}

fs::path partial_path(const fs::path& folder, const OfficialFile& file) { return folder / (file.name + ".partial"); }

std::vector<std::string> download(const std::vector<OfficialFile>& files, const fs::path& folder,
                                  const DownloadOptions& options) {
  const File lock = lock_folder(folder);
  std::vector<OfficialFile> wanted;
  for (const OfficialFile& file : files) {
    if (fs::exists(folder / file.name)) {
      if (is_right(folder / file.name, file, options)) continue;
      log::warn("{} is not the ceremony's, and will be replaced", (folder / file.name).string());
    } else if (is_dangling_link(folder / file.name)) {
      log::warn("{}. The key itself will replace the link", why_absent(folder / file.name));
    }
    wanted.push_back(file);
  }
  require_room(wanted, folder);

  std::vector<std::string> labels;
  for (const OfficialFile& file : wanted) {
    Download(file, folder, options).run();
    labels.push_back(file.label);
  }
  return labels;
}

}  // namespace filprove::cli
