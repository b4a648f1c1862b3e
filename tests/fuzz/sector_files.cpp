// A stored sector, after damage. An input's first byte picks the sector, and each 8 bytes after it change one of its
// files. The reader must give the sound sector's very proof, or else blame the sector and name a file that it has.
#include <algorithm>
#include <list>

#include "harness.hpp"
#include "support/stored_sectors.hpp"

namespace filprove::fuzz {
namespace {

namespace fs = std::filesystem;

struct Sample {
  Sample(uint64_t number, uint64_t sector_size, uint64_t first_leaf, unsigned discarded)
      : size(sector_size), leaf(first_leaf), sector(number, size, {leaf, leaf + 9}, discarded, pool()) {}

  const uint64_t size, leaf;
  const test::SparseSector sector;
};

const std::list<Sample>& samples() {
  static const std::list<Sample> all = [] {
    std::list<Sample> list;
    list.emplace_back(0, 2 * kKiB, 20, 0);
    list.emplace_back(1, 2 * kKiB, 7, 1);
    list.emplace_back(2, 8 * kMiB, 100, 1);
    list.emplace_back(3, 64 * kGiB, 100, 0);
    return list;
  }();
  return all;
}

struct Scratch {
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  const fs::path path = fs::temp_directory_path() / fmt::format("filprove-fuzz-{}", ::getpid());
};

// The file, what to do, a byte, and a place that counts from the file's start or from its end.
void damage(const std::vector<fs::path>& files, std::span<const uint8_t, 8> edit) {
  const fs::path& path = files[edit[0] % files.size()];
  if (!exists(path)) return;
  const uint64_t size = file_size(path), distance = edit[3] | edit[4] << 8 | edit[5] << 16;
  const uint64_t place = edit[6] % 2 == 0 ? distance : size - std::min(size, distance);
  if (edit[1] % 8 == 0) {
    fs::remove(path);
  } else if (edit[1] % 8 == 1) {
    resize_file(path, place);
  } else {
    File(::open(path.c_str(), O_WRONLY | O_CLOEXEC), path).write_at(place, Bytes(edit[7] + 1, edit[2]));
  }
}

}  // namespace

std::vector<Bytes> seeds() { return {{0}, {1}, {2}, {3}, {2, 0, 2, 1, 0, 0, 1, 0, 31}, {3, 5, 2, 1, 0, 1, 0, 0, 31}}; }

bool try_input(ByteView input) {
  static const Scratch scratch;
  if (input.empty()) return false;
  const Sample& sample = *std::next(samples().begin(), input[0] % std::ssize(samples()));
  storage::Challenge challenge{sample.sector.store_in(scratch.path), sample.size, {sample.leaf, sample.leaf + 9}};
  if (input[0] >= 128) challenge.sector_size.reset();

  const storage::SectorFiles& own = challenge.sector.files;
  std::vector<fs::path> files(fs::directory_iterator(own.cache), {});
  std::ranges::sort(files);
  files.insert(files.begin(), own.replica);
  for (input = input.subspan(1); input.size() >= 8; input = input.subspan(8)) damage(files, input.first<8>());

  const storage::SectorReply reply = storage::read_sector(challenge, [](const auto& hashing) { hashing(); });
  if (reply.outcome != storage::Outcome::good) {
    require(reply.outcome != storage::Outcome::unreachable && reply.cause.starts_with(reply.file.string()));
    require(reply.file == own.replica || reply.file == own.cache || reply.file.parent_path() == own.cache);
    return false;
  }
  const filecoin::post::Shape shape({filecoin::Kind::window_post, sample.size});
  require(write_sector_proof(reply.proof, shape) == write_sector_proof(sample.sector.proof(), shape));
  return true;
}

}  // namespace filprove::fuzz
