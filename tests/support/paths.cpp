#include "support/paths.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace filprove::test {
namespace {

namespace fs = std::filesystem;

fs::path from_environment(const char* variable, const fs::path& fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

fs::path checkout() { return from_environment("FILPROVE_SOURCE_DIR", FILPROVE_SOURCE_DIR); }

}  // namespace

fs::path data_path(const std::string& name) { return checkout() / "tests/data" / name; }

fs::path external_path(const std::string& name) {
  return from_environment("FILPROVE_EXTERNAL_DATA", checkout().parent_path() / "shared/data") / name;
}

std::string slurp(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

void spill(const fs::path& path, const std::string& contents) {
  if (!(std::ofstream(path, std::ios::binary) << contents)) throw std::runtime_error("cannot write " + path.string());
}

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "filprove-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace filprove::test
