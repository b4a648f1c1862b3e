#include "server/lotus/backlog.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/pause.hpp"
#include "base/resources.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using service::Concern;
using service::Fitness;

constexpr auto kLookAtStoreEvery = 1s, kWriteAgainAfter = 2s;

constexpr size_t kMostDecoders = 4;

std::string describe(const StoredCall& call) {
  return fmt::format("the {} of sector {} of f0{}", names(call.kind).title, call.id.sector.number,
                     call.id.sector.miner);
}

// A call with no good type is accepted too, and fails when it is proved.
uint64_t seal_type_of(const Call& call) {
  try {
    return call.seal_type();
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

Backlog::Backlog(CallStore store, const Settings& settings, const std::vector<ApiInfo>& miners,
                 service::Service& service)
    : store_(std::move(store)),
      least_room_(settings.least_room),
      service_(service),
      pool_(std::min(usable_cores(), kMostDecoders)),
      jobs_(service, 2 * settings.max_concurrent) {
  for (const ApiInfo& miner : miners) actors_[miner.url];
  look_at_store();
  looking_.emplace(kLookAtStoreEvery, [this] { look_at_store(); });
}

void Backlog::look_at_store() {
  std::vector<Concern> concerns;
  try {
    store_.claim();
    CallStore::Contents contents = store_.read_all();
    for (const std::string& why : contents.unreadable) {
      concerns.push_back({Fitness::degraded, "a miner may wait for a call that cannot be read: " + why,
                          "Run the filprove that wrote it, or else delete it and use `lotus-miner sealing abort`"});
    }
    std::unique_lock lock(mutex_);
    std::set<std::string> known;
    for (const StoredCall& call : contents.calls) {
      known.insert(call.id.uuid);
      if (!take_up(call)) continue;
      log::info("{}, for {}, is taken up again{}", describe(call), call.miner, call.result ? ", to be returned" : "");
    }
    for (const Entry& entry : entries_) known.insert(entry.call.id.uuid);
    known_ = std::move(known);
    lock.unlock();
    store_.require_room(least_room_);
    can_store_ = true;
  } catch (const std::exception& error) {
    can_store_ = false;
    concerns.push_back({Fitness::degraded,
                        fmt::format("no miner gets a sealing worker, since calls cannot be stored: {}", error.what()),
                        "Make lotus.state_dir a folder with free space that the daemon's user can write to"});
  }
  service_.report("lotus: state_dir", std::move(concerns));
}

bool Backlog::take_up(StoredCall call) {
  if (!known_.insert(call.id.uuid).second) return false;
  Entry& entry = entries_.emplace_back(std::move(call));
  if (!entry.call.result) {
    jobs_.add({.label = "lotus-" + entry.call.id.uuid,
               .peer = entry.call.miner,
               .read = [this, id = entry.call.id] { return Call(store_.read_body(id)).sealing_request(pool_); },
               .on_passing_failure = [this, &entry](const std::string& cause) { note_trouble(entry, cause); },
               .on_result = [this, &entry](
                                Bytes proof,
                                const std::string& error) { finish(entry, {std::move(proof), log::escape(error)}); }});
  }
  report_waiting_calls();
  changed_.notify_all();
  return true;
}

CallId Backlog::accept(const Call& call, const std::string& miner, const std::stop_token& stop) {
  const StoredCall stored{{call.sector(), new_uuid()},
                          miner,
                          call.kind().value(),
                          seal_type_of(call),
                          uint64_t(std::chrono::system_clock::now().time_since_epoch() / 1ms)};
  store(stored, call.body(), stop);
  log::debug("{} is stored as call {}", describe(stored), stored.id.uuid);
  const std::lock_guard lock(mutex_);
  take_up(stored);
  return stored.id;
}

void Backlog::store(const StoredCall& call, ByteView body, const std::stop_token& stop) {
  const auto why_refused = [&]() -> std::optional<std::string> {
    try {
      store_.write_call(call, body);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  };
  const std::optional<std::string> why = why_refused();
  if (!why) return;

  ++refused_writes_;
  const absl::Cleanup ends_the_wait = [this] {
    if (--refused_writes_ == 0) service_.report("lotus: disk", {});
  };
  service_.report("lotus: disk", {{Fitness::degraded, "a sealing call waits to be stored: " + *why,
                                   "Make room in lotus.state_dir, and do not stop the daemon meanwhile"}});
  do {
    if (!pause_for(kWriteAgainAfter, stop)) fail(Fault::cancelled, "the call was cancelled");
  } while (why_refused());
}

void Backlog::finish(Entry& entry, SealingResult result) {
  if (result.proof.empty())
    log::warn("{} ends in an error for {}: {}", describe(entry.call), entry.call.miner, result.error);
  StoredCall finished = entry.call;
  finished.result = std::move(result);
  try {
    store_.write_result(finished);
  } catch (const Error& error) {
    log::warn("{} would be proved again after a restart: {}", describe(finished), error.what());
  }
  const std::lock_guard lock(mutex_);
  entry = {std::move(finished)};
  report_waiting_calls();
  changed_.notify_all();
}

void Backlog::note_trouble(Entry& entry, const std::string& trouble) {
  const std::lock_guard lock(mutex_);
  entry.trouble = trouble;
  report_waiting_calls();
}

void Backlog::note_actor(const std::string& miner, uint64_t actor) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(actors_[miner], actor) == actor) return;
  report_waiting_calls();
  changed_.notify_all();
}

// Miners of two networks may have one actor, so the URL that a call came from goes first.
bool Backlog::is_owed_to(const std::string& miner, const StoredCall& call) const {
  const uint64_t actor = call.id.sector.miner;
  if (actors_.at(miner) != actor) return false;
  const auto sender = actors_.find(call.miner);
  return call.miner == miner || sender == actors_.end() || sender->second.value_or(actor) != actor;
}

// The oldest of each sort.
void Backlog::report_waiting_calls() const {
  std::vector<Concern> concerns;
  const auto troubled = std::ranges::find_if(entries_, [](const Entry& entry) { return !entry.trouble.empty(); });
  if (troubled != entries_.end()) {
    concerns.push_back(
        {Fitness::degraded, fmt::format("{} waits for another try: {}", describe(troubled->call), troubled->trouble),
         fmt::format("Fix the cause. To give the miner an error instead, delete {}.call in lotus.state_dir",
                     troubled->call.id.uuid)});
  }
  const auto orphan = std::ranges::find_if(entries_, [&](const Entry& entry) {
    const bool waits_for_its_miner = actors_.contains(entry.call.miner) && !actors_.at(entry.call.miner);
    return !waits_for_its_miner &&
           std::ranges::none_of(actors_, [&](const auto& miner) { return is_owed_to(miner.first, entry.call); });
  });
  if (orphan != entries_.end()) {
    concerns.push_back(
        {Fitness::degraded,
         fmt::format("{} is owed to the miner that was at {}", describe(orphan->call), orphan->call.miner),
         "Have that miner in lotus.api_info_file, at any address"});
  }
  service_.report("lotus: calls", std::move(concerns));
}

std::vector<StoredCall> Backlog::results(const std::string& miner, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::vector<StoredCall> mine;
  changed_.wait_for(lock, stop, 1s, [&] {
    for (const Entry& entry : entries_) {
      if (entry.call.result && is_owed_to(miner, entry.call)) mine.push_back(entry.call);
    }
    return !mine.empty();
  });
  return mine;
}

void Backlog::note_returned(const CallId& call) {
  store_.remove(call);
  const std::lock_guard lock(mutex_);
  entries_.remove_if([&](const Entry& entry) { return entry.call.id.uuid == call.uuid; });
  report_waiting_calls();
}

}  // namespace filprove::server::lotus
