#include "groth16/key_file.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/sizes.hpp"
#include "groth16/list_count.hpp"

namespace filprove::groth16 {
namespace {

namespace fs = std::filesystem;

struct Piece {
  List list;
  uint64_t first, count;
};

// Each is large enough to fill a GPU that makes the points.
std::vector<Piece> pieces(const KeyLayout& layout) {
  constexpr uint64_t kPoints = 1 << 19;
  std::vector<Piece> result;
  for (const List list : kLists) {
    for (uint64_t first = 0; first < layout.length(list); first += kPoints) {
      result.push_back({list, first, std::min(kPoints, layout.length(list) - first)});
    }
  }
  return result;
}

}  // namespace

KeyLayout::KeyLayout(const r1cs::Circuit& circuit) {
  uint64_t offset = VerifyingKey::encoded_bytes(circuit.inputs());
  for (const List list : kLists) {
    starts_[size_t(list)] = offset;
    lengths_[size_t(list)] = groth16::length(circuit, list);
    offset = point_offset(list, length(list));
  }
}

KeyFile::KeyFile(const fs::path& path, const r1cs::Circuit& circuit) : KeyFile(File::open(path, Fault::key), circuit) {}

KeyFile::KeyFile(File file, const r1cs::Circuit& circuit)
    : file_(std::move(file)), identity_(file_.identity()), layout_(circuit), verifying_key_(VerifyingKey::read(file_)) {
  if (verifying_key_.ic.size() != circuit.inputs()) {
    fail(Fault::key, "{} is the key of another circuit: it has {} inputs, not {}", file_.name(),
         verifying_key_.ic.size(), circuit.inputs());
  }
  check_lists();
}

// The counts come before the size, so that a smaller circuit's key is not taken for a cut one.
void KeyFile::check_lists() const {
  const uint64_t size = file_.size();
  for (const List list : kLists) {
    if (size < layout_.point_offset(list, 0)) break;
    const uint32_t count = read_count(file_, layout_.count_offset(list));
    if (count != layout_.length(list)) {
      fail(Fault::key, "{} is the key of another circuit, or is damaged: its list {} has {} points, not {}",
           file_.name(), name(list), count, layout_.length(list));
    }
  }
  if (size < layout_.file_bytes()) {
    fail(Fault::key, "{} is cut short: it has {} bytes ({}), and the key takes {} ({})", file_.name(), size,
         format_size(size), layout_.file_bytes(), format_size(layout_.file_bytes()));
  }
}

void KeyFile::read(List list, uint64_t first, std::span<uint8_t> out) const {
  file_.read_at(layout_.point_offset(list, first), out);
}

void write_key(const File& file, const r1cs::Circuit& circuit, const VerifyingKey& verifying_key,
               const KeySource& source, ThreadPool& pool, const Progress& progress) {
  const KeyLayout layout(circuit);
  file.reserve(layout.file_bytes());
  file.write_at(0, verifying_key.encode());
  for (const List list : kLists) file.write_at(layout.count_offset(list), encode_count(layout.length(list)));

  std::mutex mutex;
  uint64_t written = layout.count_offset(List::h) + kLists.size() * sizeof(ListCount);
  const std::vector<Piece> work = pieces(layout);
  pool.for_each(work.size(), [&](size_t i) {
    const Piece& piece = work[i];
    const size_t bytes = piece.count * point_bytes(piece.list);
    Bytes points(bytes);
    source.read(piece.list, piece.first, points);
    file.write_at(layout.point_offset(piece.list, piece.first), points);
    const std::scoped_lock lock(mutex);
    written += bytes;
    if (progress) progress(written, layout.file_bytes());
  });
}

KeyOutput::KeyOutput(const fs::path& params_path, const r1cs::Circuit& circuit)
    : circuit_(circuit),
      vk_path_(fs::path(params_path).replace_extension(".vk")),
      params_(params_path, Existing::refuse),
      vk_(vk_path_, Existing::refuse) {
  params_.file().reserve(KeyLayout(circuit).file_bytes());
}

void KeyOutput::write(const VerifyingKey& verifying_key, const KeySource& source, ThreadPool& pool,
                      const Progress& progress) {
  write_key(params_.file(), circuit_, verifying_key, source, pool, progress);
  vk_.file().write_at(0, verifying_key.encode());
  params_.file().flush();  // It may take minutes, and the two names should appear in one moment.
  vk_.commit();
  try {
    params_.commit();
  } catch (const Error&) {
    std::error_code ignored;
    fs::remove(vk_path_, ignored);
    throw;
  }
}

}  // namespace filprove::groth16
