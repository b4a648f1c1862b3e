// Stored sectors of any size, without sealing, and Damocles' tasks about them. Link filprove_storage.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/file.hpp"
#include "filecoin/sparse_tree.hpp"
#include "gadgets/poseidon.hpp"
#include "storage/damocles_task.hpp"

namespace filprove::test {

// Its files have their true lengths, but are sparse. They hold random leaves around the challenged ones, and random
// siblings along those paths, so that a read from any other place gives another proof or none.
class SparseSector {
 public:
  // `discarded` is d: the rows that its tree files leave out. Small trees have fewer to spare.
  SparseSector(uint64_t number, uint64_t size, std::vector<uint64_t> leaves, unsigned discarded, ThreadPool& pool)
      : number_(number),
        size_(size),
        leaves_(std::move(leaves)),
        shape_(filecoin::replica_tree(size)),
        base_level_(filecoin::base_levels(shape_)),
        lowest_level_(std::min(discarded + 1, base_level_)),
        noise_(number),
        tree_(shape_, 0, leaves_around(), std::bind_front(&SparseSector::filler, this), pool) {}
  SparseSector(const SparseSector&) = delete;

  // What a reader must make of it.
  filecoin::post::SectorProof proof() const {
    filecoin::post::SectorProof proof{.number = number_, .comm_c = noise_[0].field(), .comm_r_last = tree_.root()};
    proof.comm_r = gadgets::poseidon(std::array{proof.comm_c, proof.comm_r_last});
    for (const uint64_t leaf : leaves_) proof.openings.push_back(tree_.open(leaf));
    return proof;
  }

  storage::StoredSector store_in(const std::filesystem::path& folder) const {
    const std::string name = fmt::format("s-t01000-{}", number_);
    const storage::SectorFiles files{folder / "sealed" / name, folder / "cache" / name};
    const File replica = create(files.replica, size_);
    for (const uint64_t leaf : leaves_) put(replica, 0, 0, leaf / span() * span(), span());

    const uint64_t tree_files = width(base_level_);
    for (uint64_t file = 0; file < tree_files; ++file) {
      store_tree(files.cache / (tree_files == 1 ? "sc-02-data-tree-r-last.dat"
                                                : fmt::format("sc-02-data-tree-r-last-{}.dat", file)),
                 file);
    }
    const filecoin::post::SectorProof own = proof();
    const File p_aux = create(files.cache / "p_aux", 64);
    p_aux.write_at(0, own.comm_c.le_bytes());
    p_aux.write_at(32, own.comm_r_last.le_bytes());
    return {number_, files, own.comm_r.le_bytes()};
  }

 private:
  uint64_t width(unsigned level) const { return filecoin::node_count(size_) >> shape_.bits_below(level); }
  uint64_t span() const { return uint64_t{1} << shape_.bits_below(lowest_level_); }

  filecoin::SparseTree::Nodes leaves_around() const {
    filecoin::SparseTree::Nodes nodes;
    for (const uint64_t leaf : leaves_) {
      for (uint64_t i = 0, first = leaf / span() * span(); i < span(); ++i) nodes[first + i] = filler(0, first + i);
    }
    return nodes;
  }

  // Even a tree file that is not challenged has a true root.
  Fr filler(unsigned level, uint64_t index) const {
    if (level < base_level_) return noise_[level + 1][index].field();
    std::vector<Fr> children(shape_.arity(level - 1));
    for (size_t i = 0; i < children.size(); ++i) children[i] = filler(level - 1, index * children.size() + i);
    return shape_.parent(children);
  }

  static File create(const std::filesystem::path& path, uint64_t size) {
    create_directories(path.parent_path());
    File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), path);
    if (::ftruncate(file.descriptor(), off_t(size)) != 0) fail(Fault::system, "cannot create {}", path.string());
    return file;
  }

  // `count` nodes of a level from `first` on. Node i goes to the place i + `shift` in the file.
  void put(const File& file, unsigned level, uint64_t shift, uint64_t first, uint64_t count) const {
    Bytes bytes;
    for (uint64_t i = first; i < first + count; ++i)
      std::ranges::copy(tree_.node(level, i).le_bytes(), back_inserter(bytes));
    file.write_at(32 * (first + shift), bytes);
  }

  void store_tree(const std::filesystem::path& path, uint64_t number) const {
    const auto own_width = [&](unsigned level) { return width(level) / width(base_level_); };
    uint64_t nodes = 0;
    for (unsigned level = lowest_level_; level <= base_level_; ++level) nodes += own_width(level);
    const File file = create(path, 32 * nodes);

    for (uint64_t level = lowest_level_, row_start = 0; level <= base_level_; row_start += own_width(level++)) {
      const uint64_t first = number * own_width(level), count = std::min<uint64_t>(8, own_width(level));
      if (own_width(level) <= 8) put(file, level, row_start - first, first, count);
      for (const uint64_t leaf : leaves_) {
        const uint64_t index = leaf >> shape_.bits_below(level);
        if (index / own_width(level) == number) put(file, level, row_start - first, index / count * count, count);
      }
    }
  }

  const uint64_t number_, size_;
  const std::vector<uint64_t> leaves_;
  const filecoin::Tree shape_;
  const unsigned base_level_, lowest_level_;
  const filecoin::Noise noise_;
  const filecoin::SparseTree tree_;
};

inline const Bytes32 kPostSeed = filecoin::Noise(7).field().le_bytes();

// Sectors 1 to `count`, which can answer kPostSeed. Sector i is in folder i modulo their number.
inline std::vector<storage::StoredSector> store_sectors(std::span<const std::filesystem::path> folders,
                                                        filecoin::ProofType type, size_t count, ThreadPool& pool,
                                                        unsigned discarded = 2) {
  std::vector<storage::StoredSector> sectors(count);
  pool.for_each(count, [&](size_t i) {
    const SparseSector sector(i + 1, type.circuit.sector_size, filecoin::post::challenges(type, kPostSeed, i + 1, i),
                              discarded, pool);
    sectors[i] = sector.store_in(folders[(i + 1) % folders.size()]);
  });
  return sectors;
}

inline std::string damocles_line(uint64_t id, filecoin::ProofType type, std::span<const storage::StoredSector> sectors,
                                 const Bytes32& seed = kPostSeed) {
  std::vector<std::string> replicas;
  for (const storage::StoredSector& sector : sectors) {
    replicas.push_back(fmt::format(R"({{"sector_id":{},"comm_r":[{}],"cache_dir":{:?},"sealed_file":{:?}}})",
                                   sector.number, fmt::join(*sector.comm_r, ","), sector.files.cache.string(),
                                   sector.files.replica.string()));
  }
  return fmt::format(R"({{"id":{},"task":{{"miner_id":1000,"proof_type":"{}","replicas":[{}],"seed":[{}]}}}})"
                     "\n",
                     id, storage::post_type_name(type), fmt::join(replicas, ","), fmt::join(seed, ","));
}

}  // namespace filprove::test
