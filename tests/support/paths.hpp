// Where tests find their data and keep their files.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

namespace filprove::test {

// A file under tests/data/. FILPROVE_SOURCE_DIR names the checkout if the tests were built elsewhere.
std::filesystem::path data_path(const std::string& name);

// A file of the large or third-party data that the repository does not hold: under FILPROVE_EXTERNAL_DATA, by default
// shared/data/ beside the checkout.
std::filesystem::path external_path(const std::string& name);

#define SKIP_WITHOUT(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "no external data at " << (path)

std::string slurp(const std::filesystem::path& path);
void spill(const std::filesystem::path& path, const std::string& contents);

// An empty folder that lasts as long as this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace filprove::test
