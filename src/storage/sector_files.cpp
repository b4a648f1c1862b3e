#include "storage/sector_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/file.hpp"
#include "base/links.hpp"
#include "gadgets/poseidon.hpp"

namespace filprove::storage {
namespace {

namespace fs = std::filesystem;
using filecoin::post::SectorProof;
using Nodes = std::vector<Fr>;

constexpr uint64_t kNodeBytes = 32, kArity = 8;
constexpr unsigned kRowsInOneRead = 4;    // at the top of a tree file: 18 KiB
constexpr unsigned kLevelsInOneRead = 4;  // above the leaves: 128 KiB
constexpr std::string_view kRowsDiffer = "is damaged: its rows do not match each other";

// Of the top `rows` rows of a base tree, with which its file ends.
constexpr uint64_t bytes_of_rows(unsigned rows) { return ((uint64_t{1} << 3 * rows) - 1) / (kArity - 1) * kNodeBytes; }

fs::path p_aux_of(const SectorFiles& files) { return files.cache / "p_aux"; }

Bytes read_bytes(const File& file, uint64_t offset, uint64_t count) {
  Bytes bytes(count);
  file.read_at(offset, bytes);
  return bytes;
}

bool has_entries(const fs::path& folder) {
  std::error_code error;
  return fs::directory_iterator(folder, error) != fs::directory_iterator();
}

// The replicas and the caches may each have a mount of their own, and a bare mount point may hold a marker or a stray
// sector. So a missing file is evidence by itself only if it is missing from a cache that has other files.
Outcome outcome_of_absence(const SectorFiles& files, const fs::path& absent) {
  std::error_code error;
  if (fs::symlink_status(absent, error).type() != fs::file_type::not_found || is_dangling_link(files.cache)) {
    return Outcome::unreachable;
  }
  return absent != files.replica && has_entries(files.cache) ? Outcome::wrong : Outcome::failed;
}

// Collects the children of each node on a challenged path. It checks them from comm_r downwards, so that the first
// mismatch shows which file is damaged. Damage is a Fault::input.
class Opener {
 public:
  Opener(const Challenge& challenge, const SectorFiles& files, const Compute& compute)
      : challenge_(challenge), files_(files), compute_(compute) {}

  SectorReply run() {
    try {
      read_commitments();
      choose_paths(challenge_.sector_size ? *challenge_.sector_size : size_of_replica());
      for (uint64_t i = 0; i < tree_files_.size(); ++i) read_tree_file(i);
      compute_([&] { check_stored_rows(); });
      read_leaves();
    } catch (const Error& error) {
      if (error.fault() == Fault::cancelled) throw;
      if (error.fault() != Fault::input) return {Outcome::unreachable, {}, suspect_, error.what()};
      return {is_opening_ ? outcome_of_absence(files_, suspect_) : Outcome::wrong, {}, suspect_, error.what()};
    }
    for (const uint64_t leaf : leaves_) proof_.openings.push_back(opening_of(leaf));
    return {.proof = std::move(proof_)};
  }

 private:
  struct TreeFile {
    fs::path path;
    unsigned lowest_level = 0;
    Bytes top;  // its last rows
  };

  File open(const fs::path& path) {
    suspect_ = path;
    is_opening_ = true;
    File file = File::open(path, Fault::input);
    is_opening_ = false;
    ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_RANDOM);  // A network mount would read far ahead.
    return file;
  }

  [[noreturn]] void blame(const fs::path& path, std::string_view fault) {
    suspect_ = path;
    fail(Fault::input, "{} {}", path.string(), fault);
  }

  Nodes nodes_in(const fs::path& path, ByteView bytes) {
    Nodes nodes;
    nodes.reserve(bytes.size() / kNodeBytes);
    for (; !bytes.empty(); bytes = bytes.subspan(kNodeBytes)) {
      const std::optional<Fr> node = Fr::from_le_bytes(bytes.first<kNodeBytes>());
      if (!node) blame(path, "is damaged: it holds a value that is not a field element");
      nodes.push_back(*node);
    }
    return nodes;
  }

  void read_commitments() {
    const fs::path path = p_aux_of(files_);
    const Nodes both = nodes_in(path, read_bytes(open(path), 0, 2 * kNodeBytes));
    proof_ = {.number = challenge_.sector.number, .comm_c = both[0], .comm_r_last = both[1]};
    compute_([&] { proof_.comm_r = gadgets::poseidon(both); });
    if (challenge_.sector.comm_r && proof_.comm_r.le_bytes() != challenge_.sector.comm_r) {
      blame(path, "does not match the sector's comm_r: it is damaged, or it belongs to another replica");
    }
  }

  uint64_t size_of_replica() {
    const uint64_t size = open(files_.replica).size();
    if (std::ranges::count(filecoin::kSectorSizes, size) == 0) {
      blame(files_.replica, fmt::format("has {} bytes, which is not the size of a sector", size));
    }
    return size;
  }

  void choose_paths(uint64_t sector_size) {
    const uint64_t leaf_count = filecoin::node_count(sector_size);
    tree_ = filecoin::replica_tree(sector_size);
    base_level_ = filecoin::base_levels(tree_);
    tree_files_.resize(leaf_count >> tree_.bits_below(base_level_));
    children_.resize(tree_.levels() + 1);
    for (const uint64_t leaf : challenge_.leaves) {
      leaves_.push_back(leaf % leaf_count);
      for (unsigned level = 1; level <= tree_.levels(); ++level) children_[level][above(leaves_.back(), level)];
    }
  }

  uint64_t above(uint64_t leaf, unsigned level) const { return leaf >> tree_.bits_below(level); }
  uint64_t nodes_per_file(unsigned level) const { return uint64_t{1} << 3 * (base_level_ - level); }
  const TreeFile& file_with(unsigned level, uint64_t index) const { return tree_files_[index / nodes_per_file(level)]; }

  // On a challenged path, once its parent's children are known.
  const Fr& node(unsigned level, uint64_t index) const {
    if (level == tree_.levels()) return proof_.comm_r_last;
    return children_[level + 1].at(index >> tree_.bits(level))[index % tree_.arity(level)];
  }

  // Every proof needs the root of every tree file. The row below it helps to name a damaged one.
  void read_tree_file(uint64_t number) {
    TreeFile& own = tree_files_[number];
    own.path = files_.cache /
               fmt::format("sc-02-data-tree-r-last{}.dat", tree_files_.size() == 1 ? "" : fmt::format("-{}", number));
    const File file = open(own.path);
    const uint64_t size = file.size();
    unsigned rows = base_level_;
    while (rows > 0 && bytes_of_rows(rows) != size) --rows;
    if (rows == 0) blame(own.path, fmt::format("is cut short or damaged: this tree cannot have {} bytes", size));
    own.lowest_level = base_level_ + 1 - rows;

    const bool is_challenged = children_[base_level_].contains(number);
    const uint64_t top_bytes = std::min(size, bytes_of_rows(is_challenged ? kRowsInOneRead : 2));
    own.top = read_bytes(file, size - top_bytes, top_bytes);
    for (unsigned level = own.lowest_level + 1; level <= base_level_; ++level) {
      for (auto& [index, children] : children_[level]) {
        if (&file_with(level, index) != &own) continue;
        constexpr uint64_t kBytes = kArity * kNodeBytes;
        const uint64_t to_end = bytes_of_rows(base_level_ - level + 2) - index % nodes_per_file(level) * kBytes;
        children = to_end <= top_bytes ? nodes_in(own.path, ByteView(own.top).last(to_end).first(kBytes))
                                       : nodes_in(own.path, read_bytes(file, size - to_end, kBytes));
      }
    }
  }

  void check_stored_rows() {
    Nodes roots;
    for (const TreeFile& file : tree_files_)
      roots.push_back(nodes_in(file.path, ByteView(file.top).last(kNodeBytes))[0]);
    if (fold(roots, base_level_, tree_.levels(), 0) != proof_.comm_r_last) blame_a_root();
    for (unsigned level = base_level_; level > 0; --level) {
      for (const auto& [index, children] : children_[level]) {
        if (children.empty() || tree_.parent(children) == node(level, index)) continue;
        blame(file_with(level, index).path, kRowsDiffer);
      }
    }
  }

  [[noreturn]] void blame_a_root() {
    for (const TreeFile& file : tree_files_) {
      if (file.lowest_level == base_level_) continue;
      const Nodes top = nodes_in(file.path, ByteView(file.top).last(bytes_of_rows(2)));
      if (tree_.parent(std::span(top).first(kArity)) != top.back()) blame(file.path, kRowsDiffer);
    }
    constexpr std::string_view kCause = "one of them is damaged, or it belongs to another replica";
    if (tree_files_.size() == 1) blame(tree_files_[0].path, fmt::format("does not match p_aux: {}", kCause));
    blame(files_.cache, fmt::format("has tree files that do not match p_aux: {}", kCause));
  }

  void read_leaves() {
    const File replica = open(files_.replica);
    for (const uint64_t leaf : leaves_) {
      const unsigned level = file_with(0, leaf).lowest_level;
      const uint64_t index = above(leaf, level);
      if (!children_[level].at(index).empty() || hash_leaves(replica, level, index) == node(level, index)) continue;
      const uint64_t bytes = kNodeBytes << tree_.bits_below(level);
      blame(files_.replica,
            fmt::format("is damaged: its {} at byte {} do not match its tree", format_size(bytes), index * bytes));
    }
  }

  // The node, from all the leaves below it. However many those are, it holds one read's worth.
  Fr hash_leaves(const File& replica, unsigned level, uint64_t index) {
    Fr hash;
    if (level <= kLevelsInOneRead) {
      const uint64_t count = kNodeBytes << tree_.bits_below(level);
      const Bytes leaves = read_bytes(replica, index * count, count);
      compute_([&] { hash = fold(nodes_in(files_.replica, leaves), 0, level, index); });
    } else {
      Nodes children;
      for (uint64_t i = 0; i < kArity; ++i) children.push_back(hash_leaves(replica, level - 1, index * kArity + i));
      compute_([&] { hash = fold(children, level - 1, level, index); });
    }
    return hash;
  }

  // Node `index` of the level `top`, from all its descendants at the level `bottom`. It notes the challenged paths.
  Fr fold(Nodes row, unsigned bottom, unsigned top, uint64_t index) {
    for (unsigned level = bottom; level < top; ++level) {
      const size_t arity = tree_.arity(level), parents = row.size() / arity;
      for (size_t i = 0; i < parents; ++i) {
        const std::span<const Fr> children = std::span(row).subspan(i * arity, arity);
        const auto wanted = children_[level + 1].find(index * parents + i);
        if (wanted != children_[level + 1].end()) wanted->second.assign(children.begin(), children.end());
        row[i] = tree_.parent(children);
      }
      row.resize(parents);
    }
    return row.front();
  }

  filecoin::Opening opening_of(uint64_t leaf) const {
    filecoin::Opening opening{.root = proof_.comm_r_last, .leaf = node(0, leaf), .index = leaf};
    for (unsigned level = 0; level < tree_.levels(); ++level) {
      const Nodes& children = children_[level + 1].at(above(leaf, level + 1));
      for (size_t i = 0; i < children.size(); ++i) {
        if (i != tree_.digit(leaf, level)) opening.path.push_back(children[i]);
      }
    }
    return opening;
  }

  const Challenge& challenge_;
  const SectorFiles& files_;
  const Compute& compute_;

  filecoin::Tree tree_{};
  unsigned base_level_ = 0;  // of the tree files' roots
  std::vector<uint64_t> leaves_;
  std::vector<TreeFile> tree_files_;
  std::vector<std::map<uint64_t, Nodes>> children_;  // by their parent's level and index. Empty until they are known
  SectorProof proof_;

  fs::path suspect_;  // of an error
  bool is_opening_ = false;
};

}  // namespace

SectorReply read_sector(const Challenge& challenge, const Compute& compute) {
  const StoredSector& sector = challenge.sector;
  SectorReply reply = Opener(challenge, sector.files, compute).run();
  if (reply.file != p_aux_of(sector.files) || !sector.before_update || !sector.comm_r) return reply;
  SectorReply older = Opener(challenge, *sector.before_update, compute).run();
  if (older.file != p_aux_of(*sector.before_update)) return older;
  // Neither p_aux has shown comm_r. That is damage only if both could be read.
  return reply.outcome == Outcome::wrong && older.outcome != Outcome::wrong ? older : reply;
}

}  // namespace filprove::storage
