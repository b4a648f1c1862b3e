#include "storage/storage_reader.hpp"

#include <algorithm>
#include <random>

#include "base/pause.hpp"
#include "base/run_together.hpp"

namespace filprove::storage {

namespace policy = sector_policy;

// Of one call of read(), under the reader's mutex.
struct StorageReader::Results {
  std::span<const Challenge> challenges;
  const ReadEvents& events;
  size_t proofs = 0;
  std::vector<BadSector> bad;
};

// Carries out the policy's steps for one store's sectors, each of which has one copy.
class StorageReader::StoreReading {
 public:
  StoreReading(StorageReader& reader, Results& results, const std::vector<size_t>& indices, std::stop_token stop)
      : reader_(reader), results_(results), indices_(indices), stop_(std::move(stop)), call_{Clock::now()} {
    const std::lock_guard lock(reader.mutex_);
    const auto [entry, is_new] =
        reader.sources_.try_emplace(store_of(challenge(0).sector.files), reader.sources_.size());
    if (is_new) reader.deadline_.sources.emplace_back();
    source_ = entry->second;
    for (size_t i = 0; i < indices.size(); ++i) call_.sectors.push_back({challenge(i).sector.number, {{source_}}});
  }

  void run() {
    while (true) {
      const policy::Step step = next_step();
      if (step.action == policy::Step::Action::read) {
        read(step);
      } else if (step.action == policy::Step::Action::fail) {
        try_again(step.unreadable);
      } else {
        return report(step);
      }
    }
  }

 private:
  const Challenge& challenge(size_t sector) const { return results_.challenges[indices_[sector]]; }

  // The policy sees only this store's sectors, and so not those of other stores that a skip would save.
  policy::Step next_step() const {
    const std::lock_guard lock(reader_.mutex_);
    policy::Rules rules = reader_.rules_;
    if (results_.proofs != 0) rules.if_nothing_reads = rules.last_resort;
    return policy::decide(rules, reader_.deadline_, call_, Clock::now());
  }

  void read(const policy::Step& step) {
    pause_for(std::chrono::ceil<std::chrono::milliseconds>(step.pause), stop_);
    Challenge control;
    std::vector<ReadThreads::Order> orders;
    for (const policy::Read& read : step.reads) {
      if (read.is_control) control = served_at_random();
      orders.push_back({read.is_control ? &control : &challenge(read.sector), read.timeout});
    }
    const auto on_reply = [&](size_t order, SectorReply reply, Clock::time_point began) {
      note(step.reads[order], std::move(reply), began);
    };
    reader_.threads_.read(orders, on_reply, stop_);
  }

  Challenge served_at_random() const {
    const std::lock_guard lock(reader_.mutex_);
    const Challenge& served = reader_.served_.at(source_);
    return {served.sector, served.sector_size, random_leaves()};
  }

  void note(const policy::Read& read, SectorReply reply, Clock::time_point began) {
    const std::lock_guard lock(reader_.mutex_);
    policy::note_reply(reader_.rules_, reader_.deadline_, call_, read, {reply.outcome, began, Clock::now()});
    const ReadEvents& events = results_.events;
    if (reply.outcome == Outcome::good) {
      if (read.is_control) return;
      reader_.served_[source_] = challenge(read.sector);
      ++results_.proofs;
      if (events.on_proof) events.on_proof(indices_[read.sector], reply.proof);
      if (events.progress) events.progress(results_.proofs, results_.challenges.size());
      return;
    }
    if (reply.outcome != Outcome::wrong) {
      if (trouble_.empty() && events.on_trouble) events.on_trouble(reply.cause);
      trouble_ = reply.cause;
    }
    if (!read.is_control) failures_[read.sector] = {.file = std::move(reply.file), .cause = std::move(reply.cause)};
  }

  void try_again(const std::vector<size_t>& unreadable) {
    call_.began = Clock::now();
    for (const size_t sector : unreadable) {
      policy::Copy& copy = call_.sectors[sector].copies.front();
      copy = {.source = source_, .wrong_proofs = copy.wrong_proofs};
    }
  }

  void report(const policy::Step& step) {
    const std::lock_guard lock(reader_.mutex_);
    for (const size_t sector : step.bad) report(sector, true);
    for (const size_t sector : step.unreadable) report(sector, false);
  }

  void report(size_t sector, bool is_damaged) {
    const auto own = failures_.find(sector);
    BadSector bad = own != failures_.end() ? own->second
                                           : BadSector{.file = challenge(sector).sector.files.replica,
                                                       .cause = "other sectors on its storage fail: " + trouble_};
    bad.index = indices_[sector];
    bad.is_damaged = is_damaged;
    results_.bad.push_back(std::move(bad));
  }

  StorageReader& reader_;
  Results& results_;
  const std::vector<size_t>& indices_;  // of its sectors among the challenges
  const std::stop_token stop_;

  size_t source_ = 0;
  policy::Call call_;
  std::map<size_t, BadSector> failures_;  // each sector's last
  std::string trouble_;                   // the store's last
};

std::vector<BadSector> StorageReader::read(std::span<const Challenge> challenges, const ReadEvents& events,
                                           const std::stop_token& stop) {
  std::map<Store, std::vector<size_t>> by_store;
  for (size_t i = 0; i < challenges.size(); ++i) by_store[store_of(challenges[i].sector.files)].push_back(i);
  Results results{challenges, events};
  run_together(by_store.size(), stop, [&](size_t i, std::stop_source& all) {
    StoreReading(*this, results, std::next(by_store.begin(), i)->second, all.get_token()).run();
  });
  std::ranges::sort(results.bad, {}, &BadSector::index);
  return std::move(results.bad);
}

std::vector<uint64_t> random_leaves() {
  thread_local std::mt19937_64 random(std::random_device{}());
  std::vector<uint64_t> leaves(10);
  std::ranges::generate(leaves, std::ref(random));
  return leaves;
}

}  // namespace filprove::storage
