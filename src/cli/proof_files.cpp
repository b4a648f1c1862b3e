#include "cli/proof_files.hpp"

#include <sys/stat.h>

#include "base/file.hpp"
#include "base/sizes.hpp"
#include "filecoin/forms/pasted.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostProofBytes = 1 * kMiB;  // 5,461 partitions

// Unlike fs::equivalent, it compares pipes and terminals too.
bool is_same_file(const fs::path& a, const fs::path& b) {
  struct stat first{}, second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

void check_output(const fs::path& output, const std::vector<fs::path>& inputs, bool prints_json) {
  for (const fs::path& input : inputs) {
    if (is_same_file(input, output)) fail(Fault::usage, "the output would replace the input {}", input.string());
  }
  if (prints_json && is_same_file(output, "/dev/stdout")) {
    fail(Fault::usage, "--json takes standard output, so -o must name another file. The JSON holds the proof in hex");
  }
  std::error_code ignored;
  if (!fs::is_other(fs::status(output, ignored))) OutputFile(output, Existing::replace);
}

Bytes read_proof(const fs::path& path) {
  Bytes file = read_file(path, kMostProofBytes);
  try {
    return filecoin::proof_in(std::move(file));
  } catch (const Error& error) {
    fail(error.fault(), "cannot use the proof {}: {}", path.string(), error.what());
  }
}

}  // namespace filprove::cli
