// Sparse sectors, and the time that it takes to read them. bench/read-sectors and conformance/stored use it.
//
//   sector_bench write FOLDER TYPE COUNT [DISCARDED]   stores sectors for that PoSt type, and prints Damocles' task
//   sector_bench read TASK [FOLDER]                    makes the task's vanilla proofs, and writes each to NUMBER.bin
#include "base/numbers.hpp"
#include "filecoin/endian.hpp"
#include "support/stored_sectors.hpp"

namespace filprove {
namespace {

namespace fs = std::filesystem;
using filecoin::Kind;

void write_sectors(const fs::path& folder, uint64_t type, size_t count, unsigned discarded) {
  const Kind kind = type < filecoin::kSectorSizes.size() ? Kind::winning_post : Kind::window_post;
  const filecoin::ProofType resolved = filecoin::resolve_type(kind, type, 0);
  ThreadPool pool(usable_cores());
  const auto sectors = test::store_sectors(std::array{absolute(folder)}, resolved, count, pool, discarded);
  fmt::print("{}", test::damocles_line(1, resolved, sectors));
}

// Like a child of Damocles, it lets go of each partition once that is whole.
void read_sectors(const fs::path& task_file, const fs::path& output) {
  Bytes line = read_file(task_file, filecoin::kMaxVanillaBytes);
  const bool is_winning = as_text(line).find("StackedDrgWinning") != std::string_view::npos;
  const storage::PostTask task =
      storage::damocles_post_task(is_winning ? Kind::winning_post : Kind::window_post, std::move(line));
  const auto keep = [&](size_t /*partition*/, const filecoin::Request& request) {
    if (output.empty()) return;
    for (const Bytes& proof : request.vanilla) {
      write_file(output / fmt::format("{}.bin", filecoin::little_endian_word(proof)), proof);
    }
  };

  storage::ReadThreads threads({});
  if (is_winning) return keep(0, storage::read_winning_post(threads, task, std::chrono::minutes(1), {}));
  storage::StorageReader reader(threads, storage::kRulesForACommand);
  const std::vector<storage::BadSector> bad = storage::read_window_post(reader, task, keep, {}, {});
  if (!bad.empty()) fail(Fault::input, "{}", bad.front().cause);
}

}  // namespace
}  // namespace filprove

int main(int argc, char** argv) try {
  using namespace filprove;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() >= 4 && words[0] == "write") {
    write_sectors(words[1], parse_number(words[2]), parse_number(words[3]),
                  argc > 5 ? parse_number(words[4], 0, 9) : 2);
  } else if (words.size() >= 2 && words[0] == "read") {
    read_sectors(words[1], argc > 3 ? words[2] : "");
  } else {
    fail(Fault::usage, "write FOLDER TYPE COUNT [DISCARDED], or read TASK [FOLDER]");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
