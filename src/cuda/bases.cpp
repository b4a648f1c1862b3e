#include "cuda/bases.hpp"

#include <algorithm>

#include "cuda/kernels/key_points.hpp"

namespace filprove::cuda {

using groth16::List;

namespace {

// Uploads the points that a ferry holds, and decodes them where they land. They are those from number `first` on.
void land(Ferry& ferry, size_t bytes, void* points, const groth16::KeySource& source, List list, uint64_t first) {
  const auto count = uint32_t(bytes / point_bytes(list));
  *ferry.verdict() = count;
  ferry.stream.copy(points, ferry.cargo(), bytes);
  if (list == List::b_g2) {
    KeyPoints<2>::decode(ferry.stream, static_cast<StoredAffine<2>*>(points), count, ferry.verdict());
  } else {
    KeyPoints<1>::decode(ferry.stream, static_cast<StoredAffine<1>*>(points), count, ferry.verdict());
  }
  ferry.stream.finish();
  if (*ferry.verdict() != count) reject_point(source, list, first + *ferry.verdict());
}

}  // namespace

Bases::Bases(const groth16::KeySource& source, const r1cs::Circuit& circuit, const groth16::Plan& plan, Bus& bus,
             const Progress& progress)
    : piece_bytes_(std::min<size_t>(Ferry::kBytes, plan.chunk_bytes)) {
  for (Chunk& chunk : chunks_) chunk.points = DeviceMemory(plan.chunk_bytes);

  std::mutex mutex;
  uint64_t done = 0, total = 0;
  for (const List list : groth16::kLists) total += length(circuit, list) * point_bytes(list);
  for (const List list : groth16::kLists) {
    lists_[size_t(list)].resident_points = plan.resident[size_t(list)];
    load(source, list, length(circuit, list), bus, [&](size_t bytes) {
      const std::lock_guard lock(mutex);
      if (progress) progress(done += bytes, total);
    });
  }
}

void Bases::load(const groth16::KeySource& source, List list, uint64_t length, Bus& bus,
                 const std::function<void(size_t)>& advance) {
  Placed& placed = lists_[size_t(list)];
  const size_t size = point_bytes(list);

  placed.resident = DeviceMemory(placed.resident_points * size);
  bus.for_pieces(placed.resident_points * size, Ferry::kBytes, [&](Ferry& ferry, size_t offset, size_t bytes) {
    source.read(list, offset / size, {ferry.cargo(), bytes});
    land(ferry, bytes, placed.resident.as<std::byte>() + offset, source, list, offset / size);
    advance(bytes);
  });
  if (placed.resident_points == length) return;

  // The rest visits the card once, to be checked and converted.
  const size_t streamed_bytes = (length - placed.resident_points) * size;
  placed.streamed.resize(ceil_div(streamed_bytes, piece_bytes_));
  std::mutex chunk_mutex;
  bus.for_pieces(streamed_bytes, piece_bytes_, [&](Ferry& ferry, size_t offset, size_t bytes) {
    const uint64_t first = placed.resident_points + offset / size;
    const auto& piece = placed.streamed[offset / piece_bytes_] = std::make_unique<PinnedMemory>(bytes);
    source.read(list, first, {ferry.cargo(), bytes});
    const std::lock_guard lock(chunk_mutex);
    land(ferry, bytes, chunks_[0].points.as<void>(), source, list, first);
    ferry.stream.copy(piece->as<void>(), chunks_[0].points.as<void>(), bytes);
    ferry.stream.finish();
    advance(bytes);
  });
}

void Bases::for_chunks(cudaStream_t stream, List list, uint64_t begin, uint64_t end, uint32_t max_points,
                       const Use& use) {
  const Placed& placed = lists_[size_t(list)];
  const size_t size = point_bytes(list);
  uint64_t first = begin;

  for (const uint64_t stop = std::min(end, placed.resident_points); first < stop;) {
    const auto count = uint32_t(std::min<uint64_t>(stop - first, max_points));
    use(first, count, placed.resident.as<std::byte>() + first * size);
    first += count;
  }

  while (first < end) {
    Chunk& chunk = chunks_[next_chunk_++ % chunks_.size()];
    const auto count = uint32_t(std::min<uint64_t>({end - first, max_points, chunk.points.bytes().size() / size}));
    fill(chunk, placed, (first - placed.resident_points) * size, count * size);
    chunk.filled.hold(stream);
    use(first, count, chunk.points.as<void>());
    chunk.used.record(stream);
    first += count;
  }
}

void Bases::fill(Chunk& chunk, const Placed& placed, size_t offset, size_t bytes) {
  chunk.used.hold(uploads_);
  for (size_t done = 0; done < bytes;) {
    const size_t piece = (offset + done) / piece_bytes_, skip = (offset + done) % piece_bytes_;
    const size_t part = std::min(bytes - done, piece_bytes_ - skip);
    uploads_.copy(chunk.points.as<std::byte>() + done, placed.streamed[piece]->as<std::byte>() + skip, part);
    done += part;
  }
  chunk.filled.record(uploads_);
}

}  // namespace filprove::cuda
