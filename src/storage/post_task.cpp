#include "storage/post_task.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace filprove::storage {
namespace {

namespace post = filecoin::post;

constexpr size_t kLeavesInAPart = 3;  // of a WinningPoSt

filecoin::Request request_for(const PostTask& task, size_t partition, std::vector<Bytes> vanilla) {
  return {.kind = task.type.circuit.kind,
          .proof_type = task.type.number,
          .sector_size = task.type.circuit.sector_size,
          .miner = task.miner,
          .vanilla = std::move(vanilla),
          .randomness = Bytes(task.randomness.begin(), task.randomness.end()),
          .partition_index = uint32_t(task.first_partition + partition)};
}

// The parts' openings in one proof, or else the first failure.
SectorReply read_in_parts(ReadThreads& threads, const Challenge& whole, Clock::duration timeout,
                          const std::stop_token& stop) {
  std::vector<Challenge> parts(ceil_div(whole.leaves.size(), kLeavesInAPart), {whole.sector, whole.sector_size});
  for (size_t i = 0; i < whole.leaves.size(); ++i) parts[i / kLeavesInAPart].leaves.push_back(whole.leaves[i]);
  std::vector<ReadThreads::Order> orders;
  orders.reserve(parts.size());
  for (const Challenge& part : parts) orders.push_back({&part, timeout});

  std::vector<SectorReply> replies(parts.size());
  threads.read(orders, [&](size_t i, SectorReply reply, Clock::time_point) { replies[i] = std::move(reply); }, stop);
  std::vector<filecoin::Opening> openings;
  for (const SectorReply& reply : replies) {
    if (reply.outcome != Outcome::good) return reply;
    openings.insert(openings.end(), reply.proof.openings.begin(), reply.proof.openings.end());
  }
  replies.front().proof.openings = std::move(openings);
  return replies.front();
}

}  // namespace

PostTask::PostTask(filecoin::ProofType its_type, uint64_t its_miner, const Bytes32& its_randomness,
                   std::vector<StoredSector> sectors, uint32_t its_first_partition)
    : type(its_type), miner(its_miner), randomness(its_randomness), first_partition(its_first_partition) {
  std::ranges::stable_sort(sectors, {}, &StoredSector::number);
  for (StoredSector& sector : sectors) {
    if (!challenges.empty() && challenges.back().sector.number == sector.number) {
      if (challenges.back().sector.comm_r == sector.comm_r) continue;
      fail(Fault::input, "sector {} is listed twice, with two values of comm_r", sector.number);
    }
    const uint64_t position = post::first_position(type.circuit, first_partition) + challenges.size();
    std::vector<uint64_t> leaves = post::challenges(type, randomness, sector.number, position);
    challenges.push_back({std::move(sector), type.circuit.sector_size, std::move(leaves)});
  }
  if (challenges.empty()) fail(Fault::input, "a {} needs at least one sector", names(type.circuit.kind).title);
  if (type.circuit.kind == filecoin::Kind::winning_post && challenges.size() > 1) {
    fail(Fault::input, "a WinningPoSt is about one sector, not {}", challenges.size());
  }
}

std::vector<BadSector> read_window_post(StorageReader& reader, const PostTask& task, const OnPartition& on_partition,
                                        ReadEvents events, const std::stop_token& stop) {
  const post::Shape shape(task.type.circuit);
  std::vector<std::vector<Bytes>> vanillas(task.partitions());
  events.on_proof = [&](size_t index, const post::SectorProof& proof) {
    const size_t partition = index / shape.max_sectors;
    std::vector<Bytes>& vanilla = vanillas[partition];
    vanilla.push_back(post::write_sector_proof(proof, shape));
    vanilla.back().shrink_to_fit();
    if (vanilla.size() < std::min(shape.max_sectors, task.challenges.size() - partition * shape.max_sectors)) return;
    std::ranges::sort(vanilla);  // Equal tasks then give equal requests, which a daemon proves once.
    on_partition(partition, request_for(task, partition, std::move(vanilla)));
  };
  return reader.read(task.challenges, events, stop);
}

filecoin::Request read_winning_post(ReadThreads& threads, const PostTask& task, Clock::duration timeout,
                                    const std::stop_token& stop) {
  const Challenge& challenge = task.challenges.front();
  for (int tries = 1;; ++tries) {
    const SectorReply reply = read_in_parts(threads, challenge, timeout, stop);
    if (reply.outcome == Outcome::good) {
      return request_for(task, 0, {post::write_sector_proof(reply.proof, post::Shape(task.type.circuit))});
    }
    if (tries < sector_policy::kWinningTries && reply.outcome != Outcome::timed_out) continue;
    fail(reply.outcome == Outcome::wrong ? Fault::input : Fault::system, "sector {} cannot be proved: {}",
         challenge.sector.number, reply.cause);
  }
}

}  // namespace filprove::storage
