#include "harness.hpp"

#include <cstdio>
#include <cstdlib>

#include "base/file.hpp"
#include "base/sizes.hpp"

namespace filprove::fuzz {

void require(bool property, std::source_location place) {
  if (property) return;
  fmt::println(stderr, "{}:{}: a property does not hold", place.file_name(), place.line());
  std::abort();
}

bool accepts(Fault fault, const std::function<void()>& parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    if (error.fault() != fault) throw;
    return false;
  }
}

Bytes case_file(const std::string& name) { return read_file("tests/data/cases/" + name, kMiB); }

ThreadPool& pool() {
  static ThreadPool one(1);
  return one;
}

// A seed that is refused would leave the fuzzer at the parser's door.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const folder = std::getenv("FILPROVE_SEEDS");
  if (folder == nullptr) return 0;
  size_t count = 0;
  for (const Bytes& seed : seeds()) {
    require(try_input(seed));
    write_file(std::filesystem::path(folder) / ("seed-" + std::to_string(count++)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try_input({data, size});
  return 0;
}

}  // namespace filprove::fuzz
