// A PoSt task of Damocles, or a list of sectors. What is accepted must read the same once it is written out again.
#include <algorithm>

#include "harness.hpp"
#include "storage/sector_list.hpp"
#include "support/stored_sectors.hpp"

namespace filprove::fuzz {
namespace {

using filecoin::Kind;
using storage::PostTask;

Bytes bytes_of(const std::string& text) { return {text.begin(), text.end()}; }

bool try_task(Kind kind, ByteView input) {
  std::optional<PostTask> task;
  if (!accepts(Fault::input, [&] { task = storage::damocles_post_task(kind, Bytes(input.begin(), input.end())); })) {
    return false;
  }
  require(task->type.circuit.kind == kind && task->partitions() > 0);
  std::vector<storage::StoredSector> sectors;
  for (const storage::Challenge& challenge : task->challenges) {
    require(sectors.empty() || sectors.back().number < challenge.sector.number);
    require(!challenge.sector.files.replica.empty() && !challenge.sector.files.cache.empty());
    sectors.push_back({challenge.sector.number, {"replica", "cache"}, challenge.sector.comm_r});
  }
  std::ranges::reverse(sectors);
  const PostTask again =
      storage::damocles_post_task(kind, bytes_of(test::damocles_line(1, task->type, sectors, task->randomness)));
  require(std::ranges::equal(task->challenges, again.challenges, [](const auto& a, const auto& b) {
    return a.leaves == b.leaves && a.sector.comm_r == b.sector.comm_r;
  }));
  return true;
}

bool try_list(ByteView input) {
  storage::SectorList list, again;
  if (!accepts(Fault::input, [&] { storage::add_sectors(list, as_text(input)); })) return false;
  for (const auto& [number, comm_r] : list) {
    storage::add_sector(again, fmt::format("{}:{}", number, comm_r ? to_hex(*comm_r) : ""));
  }
  require(!list.empty() && list == again);
  return true;
}

}  // namespace

std::vector<Bytes> seeds() {
  const storage::StoredSector nine{9, {"/a/sealed/s-t01000-9", "/a/cache/s-t01000-9"}, Bytes32{9}};
  const storage::StoredSector two{2, {"/b/update/s-t01000-2", "/b/update-cache/s-t01000-2/"}, Bytes32{2}};
  return {
      bytes_of(test::damocles_line(7, filecoin::resolve_type(Kind::window_post, 5, 0), std::array{nine, two, nine})),
      bytes_of(test::damocles_line(8, filecoin::resolve_type(Kind::window_post, 14, 0), std::array{two})),
      bytes_of(test::damocles_line(9, filecoin::resolve_type(Kind::winning_post, 3, 0), std::array{nine})),
      bytes_of("Sector,SealedCID\r\n7," + to_hex(test::kPostSeed) + "\r\n8 # no comm_r\n")};
}

bool try_input(ByteView input) {
  return try_task(Kind::window_post, input) || try_task(Kind::winning_post, input) || try_list(input);
}

}  // namespace filprove::fuzz
