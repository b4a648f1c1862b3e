#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "base/links.hpp"
#include "base/sizes.hpp"

namespace filprove {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;  // before the umask

[[noreturn]] void refused(std::string_view action, std::string_view name) {
  fail(Fault::system, "cannot {} {}: {}", action, name, std::generic_category().message(errno));
}

template <class Call>
auto uninterrupted(const Call& call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

struct stat status(const File& file) {
  struct stat result{};
  if (fstat(file.descriptor(), &result) != 0) refused("examine", file.name());
  return result;
}

File open_to_read(const fs::path& path, int flags, Fault blame) {
  const int descriptor = uninterrupted([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | flags); });
  if (descriptor < 0 && (errno == ENOENT || errno == ENOTDIR)) fail(blame, "{}", why_absent(path));
  if (descriptor < 0) refused("open", path.string());
  File file(descriptor, path.string(), blame);
  if (S_ISDIR(status(file).st_mode)) fail(blame, "{} is a folder, not a file", file.name());
  return file;
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

constexpr const char* kTemporaryPrefix = ".filprove-";

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return folder_of(path) / (kTemporaryPrefix + std::to_string(uint64_t{random()} << 32 | random()) + ".partial");
}

// Replacing a file that the shell has opened as standard output would lose what `>>` or an earlier command put there.
bool is_standard_output(const fs::path& path) {
  struct stat named{}, output{};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 && named.st_dev == output.st_dev &&
         named.st_ino == output.st_ino;
}

[[noreturn]] void already_exists(const fs::path& path) {
  fail(Fault::usage, "{} already exists, and will not be overwritten", path.string());
}

}  // namespace

File::File(int descriptor, std::string name, Fault blame)
    : descriptor_(descriptor), name_(std::move(name)), blame_(blame) {}

File File::open(const fs::path& path, Fault blame) {
  File file = open_to_read(path, O_NONBLOCK, blame);  // Opening a pipe would otherwise wait for a writer.
  if (!S_ISREG(status(file).st_mode)) fail(blame, "{} is not a regular file", file.name());
  return file;
}

File File::in_memory(const std::string& name) {
  const int descriptor = memfd_create("filprove", MFD_CLOEXEC);
  if (descriptor < 0) refused("create", name);
  return {descriptor, name};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)), blame_(other.blame_) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  std::swap(blame_, other.blame_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

uint64_t File::size() const { return status(*this).st_size; }

std::string File::identity() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) return {};
  return fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

void File::read_at(uint64_t offset, std::span<uint8_t> out) const {
  const uint64_t end = offset + out.size();
  while (!out.empty()) {
    const ssize_t count = uninterrupted([&] { return pread(descriptor_, out.data(), out.size(), off_t(offset)); });
    if (count < 0) refused("read", name_);
    if (count == 0) fail(blame_, "{} is cut short: it has {} bytes, and needs at least {}", name_, size(), end);
    offset += count;
    out = out.subspan(count);
  }
}

void File::write_at(uint64_t offset, ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] {
      const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), off_t(offset));
      return written < 0 && errno == ESPIPE ? write(descriptor_, bytes.data(), bytes.size()) : written;
    });
    if (count < 0) refused("write", name_);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void File::flush() const {
  if (fsync(descriptor_) != 0) refused("write", name_);
}

void File::reserve(uint64_t size) const {
  struct statfs system{};
  if (fstatfs(descriptor_, &system) != 0) refused("examine", name_);
  const uint64_t room = uint64_t{system.f_bavail} * system.f_frsize;
  const bool limited = system.f_blocks != 0;
  if (limited && room < size) {
    fail(Fault::system, "no room for {}: it takes {}, and {} is free", name_, format_size(size), format_size(room));
  }
  if (uninterrupted([&] { return ftruncate(descriptor_, off_t(size)); }) != 0) refused("make room for", name_);
}

Bytes read_file(const fs::path& path, uint64_t limit, Fault blame) {
  const File file = open_to_read(path, 0, blame);
  const auto check = [&](uint64_t size) {
    if (size > limit) fail(blame, "{} is larger than the limit of {}", file.name(), format_size(limit));
  };
  check(file.size());
  Bytes bytes(file.size() + 1);  // A pipe has no size, so only a read that brings nothing shows the end.
  for (size_t filled = 0;;) {
    if (filled == bytes.size()) bytes.resize(filled + std::min(std::max(filled, 64 * kKiB), limit - filled) + 1);
    const ssize_t count = uninterrupted([&] { return read(file.descriptor(), &bytes[filled], bytes.size() - filled); });
    if (count < 0) refused("read", file.name());
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += count;
    check(filled);
  }
}

OutputFile::OutputFile(fs::path path, Existing existing)
    : path_(std::move(path)), existing_(existing), file_(create()) {}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

File OutputFile::create() {
  const std::string name = path_.string();
  std::error_code ignored;
  if (existing_ == Existing::refuse && fs::exists(fs::symlink_status(path_, ignored))) already_exists(path_);
  const fs::file_status target = fs::status(path_, ignored);
  if (fs::is_directory(target) || !path_.has_filename()) fail(Fault::usage, "{} is a folder, not a file", name);
  in_place_ = fs::is_other(target) || is_standard_output(path_);
  if (fs::is_regular_file(target) && !in_place_) path_ = fs::canonical(path_);  // A link to it stays a link.

  int descriptor = -1;
  if (in_place_) {
    descriptor = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else {
    // A file with no name vanishes even if the process is killed. Not every file system has them.
    if (access("/proc/self/fd", X_OK) == 0) {
      descriptor = ::open(folder_of(path_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode);
    }
    if (descriptor < 0) {
      temporary_ = temporary_beside(path_);
      descriptor = ::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kNewFileMode);
    }
  }
  if (descriptor < 0) refused("create", name);
  return {descriptor, name};
}

void OutputFile::commit() {
  if (in_place_) return;
  file_.flush();
  if (temporary_.empty()) {
    const std::string self = "/proc/self/fd/" + std::to_string(file_.descriptor());
    temporary_ = temporary_beside(path_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      refused("create", file_.name());
    }
  }
  publish();
  temporary_.clear();
}

void OutputFile::publish() const {
  const char *from = temporary_.c_str(), *to = path_.c_str();
  if (existing_ == Existing::replace) {
    if (rename(from, to) == 0) return;
  } else {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return;
    // NFS lacks that flag, but a link never replaces a file either.
    if (errno != EEXIST && link(from, to) == 0 && unlink(from) == 0) return;
    if (errno == EEXIST) already_exists(path_);
  }
  refused("create", file_.name());
}

void remove_unfinished_outputs(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder, ignored)) {
    if (path.filename().string().starts_with(kTemporaryPrefix)) fs::remove(path, ignored);
  }
}

void write_file(const fs::path& path, ByteView bytes, Existing existing) {
  OutputFile output(path, existing);
  output.file().write_at(0, bytes);
  output.commit();
}

}  // namespace filprove
