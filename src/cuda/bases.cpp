#include "cuda/bases.hpp"

#include <algorithm>
#include <mutex>

#include "cuda/kernels/key_points.hpp"

namespace filprove::cuda {

using groth16::List;

namespace {

// Skipping a shorter gap would cost more than copying it.
constexpr uint64_t kGapsPerPiece = 64;

// What a thread reads from the source at once. On an H200's host, both larger and smaller reads load a key more slowly.
constexpr uint64_t kReadBytes = Staging::kBytes / 4;

// Appends chunks that span at most `points` each, and cover what is needed of a range. Gaps below `least_gap` are
// closed.
void cut_into(std::vector<Needs>& chunks, const Needs& needs, Range within, uint64_t points, uint64_t least_gap) {
  uint64_t chunk_end = 0;
  for (const Range need : needs) {
    for (uint64_t begin = std::max(need.begin, within.begin), end = 0; begin < std::min(need.end, within.end);
         begin = end) {
      if (begin >= chunk_end) chunks.emplace_back(), chunk_end = begin + points;
      Needs& chunk = chunks.back();
      end = std::min({need.end, within.end, chunk_end});
      if (chunk.empty() || begin - chunk.back().end >= least_gap) chunk.push_back({begin, end});
      chunk.back().end = end;
    }
  }
}

// Uploads the points that a staging buffer holds, and decodes them where they land.
void land(const groth16::KeySource& source, Bus& bus, Staging& staging, List list, uint64_t first, size_t bytes,
          void* points) {
  const auto count = uint32_t(bytes / point_bytes(list));
  *staging.bad_point() = count;
  bus.copy(staging.stream, points, staging.data(), bytes);
  if (list == List::b_g2) {
    KeyPoints<2>::decode(staging.stream, static_cast<StoredAffine<2>*>(points), count, staging.bad_point());
  } else {
    KeyPoints<1>::decode(staging.stream, static_cast<StoredAffine<1>*>(points), count, staging.bad_point());
  }
  staging.stream.finish();
  if (*staging.bad_point() != count) reject_point(source, list, first + *staging.bad_point());
}

// Any thread may free it, and must not open a context on card 0 by doing so.
struct PinnedPiece {
  PinnedPiece(int its_ordinal, size_t bytes) : ordinal(its_ordinal), memory(bytes) {}
  ~PinnedPiece() { use_device_unchecked(ordinal); }

  int ordinal;
  PinnedMemory memory;
};

}  // namespace

Advance counting(const Progress& progress, uint64_t total) {
  struct Count {
    std::mutex mutex;
    uint64_t done = 0;
  };
  return [progress, total, count = std::make_shared<Count>()](size_t bytes) {
    const std::lock_guard lock(count->mutex);
    if (progress) progress(count->done += bytes, total);
  };
}

void pin_points(const groth16::KeySource& source, const groth16::PinnedRanges& ranges, groth16::PinnedPoints& points,
                const PinningRoute& route, const Advance& advance) {
  const size_t half = round_up(ranges.piece_bytes / 2, point_bytes(List::b_g2));
  std::mutex turn;
  for (const List list : groth16::kLists) {
    const groth16::PinnedRanges::Range range = ranges.lists[size_t(list)];
    if (range.end == 0) continue;
    const uint64_t begin = range.begin - range.begin % ranges.piece_bytes;
    const Bus::Move pin_piece = [&](Staging& staging, size_t offset, size_t bytes) {
      const uint64_t at = begin + offset;
      if (points.piece(list, at / ranges.piece_bytes) == nullptr) {
        const auto piece = std::make_shared<PinnedPiece>(route.bus.ordinal(), bytes);
        for (size_t done = 0; done < bytes; done += half) {
          const size_t part = std::min(half, bytes - done), first = (at + done) / point_bytes(list);
          source.read(list, first, {staging.data(), part});
          const std::lock_guard lock(turn);
          land(source, route.bus, staging, list, first, part, route.buffer);
          route.bus.copy(staging.stream, piece->memory.as<std::byte>() + done, route.buffer, part);
          staging.stream.finish();
        }
        points.add(list, at / ranges.piece_bytes, {piece, piece->memory.as<std::byte>()});
      }
      advance(at + bytes - std::max(at, range.begin));
    };
    route.bus.for_pieces(range.end - begin, ranges.piece_bytes, pin_piece, route.threads);
  }
}

Bases::Bases(const groth16::KeySource& source, const groth16::Plan& plan, Bus& bus, Arena arena,
             const Progress& progress, std::shared_ptr<const groth16::PinnedPoints> shared)
    : source_(source), plan_(plan), bus_(bus), pinned_(std::move(shared)) {
  const Advance advance = counting(progress, plan.key_bytes().resident + (pinned_ ? 0 : plan.key_bytes().pinned));
  for (const List list : groth16::kLists) {
    const DeviceMemory& resident = resident_[size_t(list)] = DeviceMemory(plan[list].resident * point_bytes(list));
    if (plan[list].resident != 0) read(list, {{0, plan[list].resident}}, resident.as<void>(), advance);
  }
  if (pinned_) return;
  const auto own = std::make_shared<groth16::PinnedPoints>();
  pin_points(source, groth16::PinnedRanges::of(plan), *own,
             {bus, arena.take<std::byte>(plan.piece_bytes), Bus::kMostThreads}, advance);
  pinned_ = own;
}

// The first point after the resident ones that is not in pinned memory yet.
uint64_t Bases::pinned_end(List list) const {
  const uint64_t planned_end = plan_[list].resident + plan_[list].pinned, piece = plan_.piece_bytes / point_bytes(list);
  uint64_t end = plan_[list].resident;
  while (end < planned_end && pinned_->piece(list, end / piece) != nullptr) end += piece - end % piece;
  return std::min(end, planned_end);
}

// From the source into VRAM, where the chunk begins at `points`. Returns when they are there.
void Bases::read(List list, const Needs& chunk, void* points, const Advance& advance) {
  const size_t size = point_bytes(list);
  std::vector<Needs> pieces;
  cut_into(pieces, chunk, {chunk[0].begin, chunk.back().end}, kReadBytes / size, 0);
  bus_.for_pieces(pieces.size(), 1, [&](Staging& staging, size_t piece, size_t) {
    for (const auto [begin, end] : pieces[piece]) {
      const size_t bytes = (end - begin) * size;
      source_.read(list, begin, {staging.data(), bytes});
      land(source_, bus_, staging, list, begin, bytes,
           static_cast<std::byte*>(points) + (begin - chunk[0].begin) * size);
      if (advance) advance(bytes);
    }
  });
}

// Resident and streamed chunks take turns, so that the bus has the time of the whole sweep for its work.
Bases::Sweep::Sweep(Bases& bases, cudaStream_t stream, Arena buffers, List list, const Needs& needs)
    : bases_(bases), stream_(stream), list_(list), pinned_end_(bases.pinned_end(list)) {
  const groth16::Plan& plan = bases.plan_;
  const auto [resident, pinned, reread] = plan[list];
  const uint64_t points = plan.chunk_bytes / point_bytes(list);
  const uint64_t least_gap = plan.piece_bytes / kGapsPerPiece / point_bytes(list);
  cut_into(streamed_, needs, {resident, pinned_end_}, points, least_gap);
  cut_into(streamed_, needs, {pinned_end_, resident + pinned + reread}, points, least_gap);
  const uint64_t share = ceil_div(resident, std::max<size_t>(streamed_.size(), 1));
  cut_into(resident_, needs, {0, resident}, std::max(share, points), resident);

  for (size_t i = 0; i < bases.buffers_.size() && i < streamed_.size(); ++i) {
    bases.buffers_[i].points = buffers.take<std::byte>(plan.chunk_bytes);
    free_buffer_for(i);  // Earlier work may have borrowed this part of the arena.
  }
}

// `use` may wait for the stream, so an upload is queued as soon as its buffer's last use is.
void Bases::Sweep::free_buffer_for(size_t chunk) const {
  if (chunk >= streamed_.size()) return;
  Buffer& buffer = bases_.buffers_[chunk % bases_.buffers_.size()];
  buffer.used.record(stream_);
  if (is_pinned(streamed_[chunk])) bases_.upload(buffer, list_, streamed_[chunk]);
}

void Bases::Sweep::run(const Use& use) const {
  const auto use_chunk = [&](const Needs& chunk, const void* points) {
    use(chunk[0].begin, uint32_t(chunk.back().end - chunk[0].begin), points);
  };
  for (size_t turn = 0; turn < std::max(resident_.size(), streamed_.size()); ++turn) {
    if (turn < resident_.size()) {
      const std::byte* all = bases_.resident_[size_t(list_)].as<std::byte>();
      use_chunk(resident_[turn], all + resident_[turn][0].begin * point_bytes(list_));
    }
    if (turn >= streamed_.size()) continue;

    const Buffer& buffer = bases_.buffers_[turn % bases_.buffers_.size()];
    if (is_pinned(streamed_[turn])) {
      buffer.filled.hold(stream_);
    } else {
      buffer.used.wait();
      bases_.read(list_, streamed_[turn], buffer.points);
    }
    use_chunk(streamed_[turn], buffer.points);
    free_buffer_for(turn + bases_.buffers_.size());
  }
}

void Bases::upload(Buffer& buffer, List list, const Needs& chunk) {
  const size_t size = point_bytes(list);
  size_t total = 0;
  for (const auto [begin, end] : chunk) total += (end - begin) * size;
  buffer.used.hold(uploads_);
  bus_.throttled(uploads_, total, [&] {
    for (const auto [begin, end] : chunk) {
      std::byte* to = buffer.points + (begin - chunk[0].begin) * size;
      const size_t offset = begin * size, bytes = (end - begin) * size;
      for (size_t done = 0; done < bytes;) {
        const size_t piece = (offset + done) / plan_.piece_bytes, skip = (offset + done) % plan_.piece_bytes;
        const size_t part = std::min(bytes - done, plan_.piece_bytes - skip);
        bus_.copy(uploads_, to + done, pinned_->piece(list, piece) + skip, part);
        done += part;
      }
    }
  });
  buffer.filled.record(uploads_);
}

}  // namespace filprove::cuda
