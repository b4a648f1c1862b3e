#include "derive/derivation.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/huge_pages.hpp"
#include "base/log.hpp"
#include "base/sizes.hpp"
#include "derive/fold.hpp"
#include "groth16/offset_rows.hpp"

namespace filprove::derive {
namespace {

namespace fs = std::filesystem;

constexpr std::array kTransforms{Stage::g, Stage::u, Stage::w, Stage::v};

uint64_t domain_size(const r1cs::Circuit& circuit) { return uint64_t{1} << circuit.domain_log2(); }

// Only W is needed beyond the rows.
uint64_t points_of(Stage stage, const r1cs::Circuit& circuit) {
  return stage == Stage::w ? domain_size(circuit) : circuit.rows();
}

bool is_whole(const fs::path& path, const Contents& contents, ThreadPool& pool) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return false;
  try {
    PointFile(path, contents).verify(pool);
    return true;
  } catch (const Error& error) {
    if (error.fault() != Fault::key) throw;
    log::warn("{}; making it again", error.what());
    return false;
  }
}

// The lock lasts as long as the descriptor. A file system that has no locks is used without.
File claim_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directory(folder, error);
  File claim(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder.string());
  if (error || claim.descriptor() < 0) {
    fail(Fault::system, "cannot make the folder {}: {}", folder.string(),
         error ? error.message() : std::generic_category().message(errno));
  }
  if (flock(claim.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail(Fault::system, "another process is deriving this key, in {}", folder.string());
  }
  return claim;
}

class Derivation {
 public:
  Derivation(const groth16::KeyFile& official, const r1cs::Circuit& circuit, const fs::path& output,
             groth16::GroupArithmetic& arithmetic, ThreadPool& pool, const Progress& progress)
      : official_(official),
        circuit_(circuit),
        output_(output),
        folder_(work_folder(output)),
        claim_(claim_folder(folder_)),
        arithmetic_(arithmetic),
        pool_(pool),
        origin_(Origin::of(official.verifying_key(), circuit, pool)),
        n_(domain_size(circuit)),
        advance_([this, &progress](uint64_t products) {
          if (progress) progress(done_ += products, kTransforms.size() * stage_products() + fold_products(circuit_));
        }) {}

  // The key leaves the work folder last, so nothing large outlasts a run that is killed and then repeated.
  void run() {
    remove_unfinished_outputs(folder_);
    if (!is_whole(path_of(Stage::key), key_contents(circuit_, origin_), pool_)) make_key();
    for (const Stage stage : kTransforms) fs::remove(path_of(stage));
    fs::rename(path_of(Stage::key), output_);
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

 private:
  void make_key() {
    fs::remove(path_of(Stage::key));
    const std::vector<Stage> missing = take_stock();
    advance_((kTransforms.size() - missing.size()) * stage_products());
    for (const Stage stage : missing) compute(stage);
    fs::remove(path_of(Stage::w));
    assemble();
  }

  uint64_t stage_products() const { return n_ + transform_products(circuit_.domain_log2()); }
  fs::path path_of(Stage stage) const { return folder_ / std::string(1, "kguwv"[size_t(stage)]); }
  Contents contents_of(Stage stage) const { return {stage, points_of(stage, circuit_), origin_}; }
  PointFile open(Stage stage) const { return {path_of(stage), contents_of(stage)}; }

  // The transforms that are still to do, once it is sure that there is room for the rest.
  std::vector<Stage> take_stock() const {
    std::vector<Stage> missing;
    uint64_t kept_bytes = 0;
    for (const Stage stage : kTransforms) {
      if (is_whole(path_of(stage), contents_of(stage), pool_)) {
        kept_bytes += contents_of(stage).file_bytes();
      } else {
        fs::remove(path_of(stage));
        missing.push_back(stage);
      }
    }
    if (std::ranges::count(missing, Stage::v) == 0) std::erase(missing, Stage::w);

    const uint64_t needed = disk_bytes(circuit_) - kept_bytes;
    if (const fs::space_info space = fs::space(folder_); space.capacity != 0 && space.available < needed) {
      fail(Fault::system, "no room to derive {}: it takes {} more for a while, and {} is free", output_.string(),
           format_size(needed), format_size(space.available));
    }
    return missing;
  }

  void compute(Stage stage) {
    PointOutput output(path_of(stage), contents_of(stage));
    const auto buffer = make_huge_for_overwrite<EncodedPoint>(n_);
    const std::span<EncodedPoint> points(buffer.get(), n_);
    const Fr root = Fr::root_of_unity(circuit_.domain_log2()), over_n = Fr(n_).inverse();

    if (stage == Stage::w) {
      read_offset_rows(points);
    } else if (stage == Stage::v) {
      open(Stage::w).read(0, points);
      scale(points, Fr{}, over_n);
    } else {
      read_checked(official_, groth16::List::h, 0, points.first(n_ - 1), pool_);
      G1Affine{}.encode(points.back());
      stage == Stage::g ? scale(points, over_n.square(), Fr{}) : scale(points, Fr{}, -over_n.square());
    }
    transform(points, stage == Stage::w ? root : root.inverse(), arithmetic_, pool_, advance_);

    output.write(0, points.first(points_of(stage, circuit_)));
    output.commit(pool_);
  }

  // o∘G
  void read_offset_rows(std::span<EncodedPoint> points) {
    const BitVector offset = groth16::offset_rows(circuit_);
    open(Stage::g).read(0, points.first(offset.size()));
    for (size_t i = 0; i < points.size(); ++i) {
      if (i >= offset.size() || !offset[i]) G1Affine{}.encode(points[i]);
    }
    advance_(n_);
  }

  // points[j] ← (first + j·step)·points[j]
  void scale(std::span<EncodedPoint> points, Fr first, const Fr& step) {
    std::vector<Fr> scalars(std::min(points.size(), arithmetic_.capacity()));
    for (; !points.empty(); points = points.subspan(scalars.size())) {
      for (Fr& scalar : scalars) scalar = std::exchange(first, first + step);
      arithmetic_.multiply(points.first(scalars.size()), scalars);
      advance_(scalars.size());
    }
  }

  void assemble() {
    PointOutput output(path_of(Stage::key), key_contents(circuit_, origin_));
    const PointFile g = open(Stage::g), u = open(Stage::u), v = open(Stage::v);
    pool_.for_ranges(circuit_.rows(), 1 << 16, [&](size_t begin, size_t end) {
      std::vector<EncodedPoint> points(end - begin);
      g.read(begin, points);
      output.write(begin, points);
    });
    fold({circuit_, official_, v, u}, output, arithmetic_, pool_, advance_);
    output.commit(pool_);
  }

  const groth16::KeyFile& official_;
  const r1cs::Circuit& circuit_;
  const fs::path output_, folder_;
  const File claim_;
  groth16::GroupArithmetic& arithmetic_;
  ThreadPool& pool_;
  const Origin origin_;
  const uint64_t n_;
  uint64_t done_ = 0;
  const Advance advance_;
};

}  // namespace

fs::path work_folder(const fs::path& output) { return fs::path(output) += ".partial"; }

// A call's points, their scalars and the twiddles are held beside the vector, or beside the block that is folded.
uint64_t host_bytes(const r1cs::Circuit& circuit, size_t capacity) {
  const uint64_t call = std::min<uint64_t>(capacity, std::max(domain_size(circuit), fold_products(circuit)));
  return std::max(domain_size(circuit) * sizeof(EncodedPoint), fold_host_bytes(circuit)) +
         call * (sizeof(EncodedPoint) + 3 * sizeof(Fr));
}

// W is gone before the key is begun.
uint64_t disk_bytes(const r1cs::Circuit& circuit) {
  const auto bytes_of = [&](Stage stage) { return Contents{stage, points_of(stage, circuit), {}}.file_bytes(); };
  return 3 * bytes_of(Stage::g) + std::max(bytes_of(Stage::w), key_contents(circuit, {}).file_bytes());
}

bool is_derived(const fs::path& path, const groth16::KeyFile& official, const r1cs::Circuit& circuit,
                ThreadPool& pool) {
  return is_whole(path, key_contents(circuit, Origin::of(official.verifying_key(), circuit, pool)), pool);
}

void derive_key(const groth16::KeyFile& official, const r1cs::Circuit& circuit, const fs::path& output,
                groth16::GroupArithmetic& arithmetic, ThreadPool& pool, const Progress& progress) {
  try {
    Derivation(official, circuit, output, arithmetic, pool, progress).run();
  } catch (const fs::filesystem_error& error) {
    fail(Fault::system, "cannot use {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace filprove::derive
