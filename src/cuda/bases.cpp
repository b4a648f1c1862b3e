#include "cuda/bases.hpp"

#include <algorithm>
#include <mutex>

#include "cuda/host_pieces.hpp"
#include "cuda/kernels/key_points.hpp"

namespace filprove::cuda {

using groth16::List;

Bases::Bases(const groth16::KeySource& source, const groth16::Plan& plan, Bus& bus, Arena arena,
             const Progress& progress)
    : source_(source), plan_(plan), bus_(bus) {
  std::mutex mutex;
  uint64_t done = 0;
  const Advance advance = [&, total = plan.key_bytes().resident + plan.key_bytes().pinned](size_t bytes) {
    const std::lock_guard lock(mutex);
    if (progress) progress(done += bytes, total);
  };
  for (const List list : groth16::kLists) {
    DeviceMemory& resident = lists_[size_t(list)].resident = DeviceMemory(plan[list].resident * point_bytes(list));
    read(list, 0, plan[list].resident, resident.as<void>(), advance);
    if (plan[list].pinned != 0) load_pinned(list, arena, advance);
  }
}

std::shared_ptr<const void> Bases::host_copy() const {
  auto pieces = std::make_shared<std::vector<std::shared_ptr<const std::byte>>>();
  for (const Stored& list : lists_) pieces->insert(pieces->end(), list.pinned.begin(), list.pinned.end());
  return pieces->empty() ? nullptr : pieces;
}

// These points visit the card once, in turns, to be checked and converted.
void Bases::load_pinned(List list, Arena arena, const Advance& advance) {
  const size_t size = point_bytes(list), total = plan_[list].pinned * size;
  auto& pieces = lists_[size_t(list)].pinned;
  pieces.resize(ceil_div(total, plan_.piece_bytes));
  auto* points = arena.take<std::byte>(plan_.piece_bytes);
  std::mutex turn;
  bus_.for_pieces(total, plan_.piece_bytes, [&](Staging& staging, size_t offset, size_t bytes) {
    const uint64_t first = plan_[list].resident + offset / size;
    pieces[offset / plan_.piece_bytes] = host_piece(source_, list, first * size, bytes, [&](void* piece) {
      source_.read(list, first, {staging.data(), bytes});
      const std::lock_guard lock(turn);
      land(staging, list, first, bytes, points);
      bus_.copy(staging.stream, piece, points, bytes);
      staging.stream.finish();
    });
    advance(bytes);
  });
}

// From the source into VRAM. Returns when they are there.
void Bases::read(List list, uint64_t first, uint64_t count, void* points, const Advance& advance) {
  const size_t size = point_bytes(list);
  bus_.for_pieces(count * size, Staging::kBytes, [&](Staging& staging, size_t offset, size_t bytes) {
    source_.read(list, first + offset / size, {staging.data(), bytes});
    land(staging, list, first + offset / size, bytes, static_cast<std::byte*>(points) + offset);
    if (advance) advance(bytes);
  });
}

// Uploads the points that a staging buffer holds, and decodes them where they land.
void Bases::land(Staging& staging, List list, uint64_t first, size_t bytes, void* points) {
  const auto count = uint32_t(bytes / point_bytes(list));
  *staging.bad_point() = count;
  bus_.copy(staging.stream, points, staging.data(), bytes);
  if (list == List::b_g2) {
    KeyPoints<2>::decode(staging.stream, static_cast<StoredAffine<2>*>(points), count, staging.bad_point());
  } else {
    KeyPoints<1>::decode(staging.stream, static_cast<StoredAffine<1>*>(points), count, staging.bad_point());
  }
  staging.stream.finish();
  if (*staging.bad_point() != count) reject_point(source_, list, first + *staging.bad_point());
}

// Resident and streamed chunks take turns, so that the bus has the time of the whole pass for its work.
Bases::Cut Bases::cut(List list, uint64_t begin, uint64_t end) const {
  const uint64_t resident_end = std::clamp(plan_[list].resident, begin, end);
  const uint64_t pinned_end = std::clamp(plan_[list].resident + plan_[list].pinned, begin, end);
  const uint64_t chunk = std::clamp<uint64_t>(plan_.chunk_bytes / point_bytes(list), 1, plan_.sort_entries);
  const uint64_t turns = std::max<uint64_t>(ceil_div(end - resident_end, chunk), 1);
  return {resident_end, pinned_end,
          std::clamp<uint64_t>(ceil_div(resident_end - begin, turns), chunk, plan_.sort_entries), chunk};
}

uint64_t Bases::count_chunks(List list, uint64_t begin, uint64_t end) const {
  const Cut sizes = cut(list, begin, end);
  return ceil_div(sizes.resident_end - begin, sizes.resident_chunk) +
         ceil_div(end - sizes.resident_end, sizes.streamed_chunk);
}

void Bases::for_chunks(cudaStream_t stream, Arena arena, List list, uint64_t begin, uint64_t end, const Use& use) {
  const size_t size = point_bytes(list);
  const auto [resident_end, pinned_end, share, chunk_points] = cut(list, begin, end);
  for (Buffer& buffer : buffers_) {
    buffer.points = arena.take<std::byte>(plan_.chunk_bytes);
    buffer.used.record(stream);  // Earlier work may have borrowed this part of the arena.
  }

  for (uint64_t resident = begin, streamed = resident_end, turn = 0; resident < resident_end || streamed < end;
       ++turn) {
    if (const auto count = uint32_t(std::min(resident_end - resident, share)); count != 0) {
      use(resident, count, lists_[size_t(list)].resident.as<std::byte>() + resident * size);
      resident += count;
    }
    if (streamed == end) continue;

    Buffer& buffer = buffers_[turn % buffers_.size()];
    const auto count = uint32_t(std::min((streamed < pinned_end ? pinned_end : end) - streamed, chunk_points));
    if (streamed < pinned_end) {
      upload(buffer, list, streamed, count);
      buffer.filled.hold(stream);
    } else {
      buffer.used.wait();
      read(list, streamed, count, buffer.points);
    }
    use(streamed, count, buffer.points);
    buffer.used.record(stream);
    streamed += count;
  }
}

void Bases::upload(Buffer& buffer, List list, uint64_t first, uint64_t count) {
  const size_t offset = (first - plan_[list].resident) * point_bytes(list), bytes = count * point_bytes(list);
  buffer.used.hold(uploads_);
  bus_.throttled(uploads_, bytes, [&] {
    for (size_t done = 0; done < bytes;) {
      const size_t piece = (offset + done) / plan_.piece_bytes, skip = (offset + done) % plan_.piece_bytes;
      const size_t part = std::min(bytes - done, plan_.piece_bytes - skip);
      bus_.copy(uploads_, buffer.points + done, lists_[size_t(list)].pinned[piece].get() + skip, part);
      done += part;
    }
  });
  buffer.filled.record(uploads_);
}

}  // namespace filprove::cuda
