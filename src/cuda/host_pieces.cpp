#include "cuda/host_pieces.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <tuple>

namespace filprove::cuda {
namespace {

struct Piece {
  std::mutex mutex;
  std::optional<PinnedMemory> memory;  // empty until it has been filled
};

using Name = std::tuple<std::string, groth16::List, uint64_t, size_t>;

// An entry outlives its piece, but there are only a few thousand for each key file.
std::shared_ptr<Piece> find_or_add(const Name& name) {
  static std::mutex mutex;
  static std::map<Name, std::weak_ptr<Piece>> pieces;
  const std::lock_guard lock(mutex);
  std::weak_ptr<Piece>& known = pieces[name];
  std::shared_ptr<Piece> piece = known.lock();
  if (!piece) known = piece = std::make_shared<Piece>();
  return piece;
}

}  // namespace

std::shared_ptr<const std::byte> host_piece(const groth16::KeySource& source, groth16::List list, uint64_t offset,
                                            size_t bytes, const std::function<void(void*)>& fill) {
  const std::string identity = source.identity();
  const auto piece = identity.empty() ? std::make_shared<Piece>() : find_or_add({identity, list, offset, bytes});
  const std::lock_guard lock(piece->mutex);
  if (!piece->memory) {
    PinnedMemory memory(bytes);
    fill(memory.as<void>());
    piece->memory = std::move(memory);
  }
  return {piece, piece->memory->as<std::byte>()};
}

}  // namespace filprove::cuda
