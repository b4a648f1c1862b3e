// Files: reading them from many threads, and writing them so that a failure leaves nothing behind.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace filprove {

// An open descriptor. Many threads may use it at once. What the system refuses is thrown as Fault::system.
class File {
 public:
  // Takes over `descriptor`. The name is for messages.
  File(int descriptor, std::string name, Fault blame = Fault::system);

  // Opens a regular file for reading. `blame` is thrown if it is absent, is something else, or ends before a read does.
  static File open(const std::filesystem::path& path, Fault blame);

  // An empty file in RAM, with no path, which lasts while a descriptor of it is open.
  static File in_memory(const std::string& name);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  uint64_t size() const;

  // Its device, inode, size and time of change: equal for two descriptors only while they have the same contents.
  std::string identity() const;

  void read_at(uint64_t offset, std::span<uint8_t> out) const;  // fills all of `out`
  void write_at(uint64_t offset, ByteView bytes) const;         // a pipe ignores the offset
  void flush() const;                                           // waits for the disk

  // Sets the size of an empty file, once it has checked that the file system has that much room.
  void reserve(uint64_t size) const;

 private:
  int descriptor_;
  std::string name_;
  Fault blame_;
};

// All of a file or pipe. `blame` is thrown if it is absent, is a folder, or holds more than `limit` bytes.
Bytes read_file(const std::filesystem::path& path, uint64_t limit, Fault blame = Fault::input);

enum class Existing { replace, refuse };

// A file that appears at its path whole, on commit(), or not at all. Making one fails at once if the folder is absent
// or read-only, so make it before the work whose result it will hold. A pipe or device, such as /dev/stdout, is written
// in place.
class OutputFile {
 public:
  // With Existing::refuse, anything at `path`, now or at commit(), is a Fault::usage and stays as it is.
  OutputFile(std::filesystem::path path, Existing existing);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const File& file() const { return file_; }

  // Flushes the contents to the disk, and then gives them their name.
  void commit();

 private:
  File create();
  void publish() const;

  std::filesystem::path path_;
  Existing existing_;
  bool in_place_ = false;
  std::filesystem::path temporary_;  // empty while the file has no name, and after commit()
  File file_;
};

// What the OutputFiles of killed processes have left there. No other process may be writing to that folder.
void remove_unfinished_outputs(const std::filesystem::path& folder);

// Through an OutputFile.
void write_file(const std::filesystem::path& path, ByteView bytes, Existing existing = Existing::replace);

}  // namespace filprove
