#include "server/lotus/backlog.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/pause.hpp"
#include "base/resources.hpp"
#include "server/lotus/waiter.hpp"
#include "service/failure_class.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using service::Concern;
using service::Fitness;

constexpr std::chrono::seconds kFirstPause = 2s, kLongestPauseForRoom = 8s, kLongestPauseAfterAFault = 10min;

// While readiness says that a circuit cannot be proved, its calls wait. Now and then one tries, in case that is wrong.
constexpr auto kTryAnywayAfter = 1h;

constexpr auto kLookAtStoreEvery = 1s;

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

bool can_prove(const service::Readiness& readiness, const StoredCall& call) {
  const filecoin::CircuitId id{call.kind, filecoin::kSectorSizes[call.seal_type % filecoin::kSectorSizes.size()]};
  return std::ranges::find(readiness.circuits, id, &service::Readiness::Circuit::id)->state.fitness != Fitness::unable;
}

}  // namespace

Backlog::Backlog(CallStore store, const Settings& settings, const std::vector<ApiInfo>& miners,
                 service::Service& service)
    : store_(std::move(store)),
      least_room_(settings.least_room),
      service_(service),
      pool_(std::min(usable_cores(), kMostDecoders)) {
  for (const ApiInfo& miner : miners) actors_[miner.url];
  look_at_store();
  looking_.emplace(kLookAtStoreEvery, [this] { look_at_store(); });
  for (size_t i = 0; i < 2 * settings.max_concurrent; ++i)
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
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
  entries_.push_back({std::move(call)});
  report_waiting_calls();
  changed_.notify_all();
  return true;
}

// All at once, so that none takes up a call in place of one that has stopped.
Backlog::~Backlog() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

CallId Backlog::accept(const Call& call, const std::string& miner, const std::stop_token& stop) {
  const StoredCall stored{{call.sector(), new_uuid()},
                          miner,
                          call.kind().value(),
                          seal_type_of(call),
                          uint64_t(std::chrono::system_clock::now().time_since_epoch() / 1ms)};
  std::shared_ptr<void> is_refused;
  while (true) {
    try {
      store_.write_call(stored, call.body());
      break;
    } catch (const Error& error) {
      if (!is_refused) {
        ++refused_writes_;
        is_refused = {this, [this](void*) {
                        if (--refused_writes_ == 0) service_.report("lotus: disk", {});
                      }};
        service_.report("lotus: disk",
                        {{Fitness::degraded, fmt::format("a sealing call waits to be stored: {}", error.what()),
                          "Make room in lotus.state_dir, and do not stop the daemon meanwhile"}});
      }
    }
    if (!pause_for(kFirstPause, stop)) fail(Fault::cancelled, "the call was cancelled");
  }
  log::debug("{} is stored as call {}", describe(stored), stored.id.uuid);
  const std::lock_guard lock(mutex_);
  take_up(stored);
  return stored.id;
}

void Backlog::work(const std::stop_token& stop) {
  while (Entry* const entry = take(stop)) {
    try {
      SealingResult result = prove(entry->call, stop);
      if (stop.stop_requested() && result.proof.empty()) return;
      finish(*entry, std::move(result));
    } catch (const NotAdmitted&) {
      put_back(*entry, "", kLongestPauseForRoom);
    } catch (const std::exception& error) {
      put_back(*entry, error.what(), kLongestPauseAfterAFault);
    }
  }
}

Backlog::Entry* Backlog::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Entry* next = nullptr;
  const auto finds_one = [&] {
    if (service_.is_draining()) return false;
    const auto readiness = service_.readiness();
    for (Entry& entry : entries_) {
      if (entry.is_being_proved || entry.call.result) continue;
      const bool is_able = can_prove(*readiness, entry.call);
      if (!is_able) entry.due = {};  // Once that is mended, it need not wait any longer.
      if (Clock::now() < (is_able ? entry.due : entry.last_try + kTryAnywayAfter)) continue;
      next = &entry;
      return true;
    }
    return false;
  };
  while (!stop.stop_requested()) {
    if (!changed_.wait_for(lock, stop, 500ms, finds_one) || stop.stop_requested()) continue;
    next->is_being_proved = true;
    return next;
  }
  return nullptr;
}

// Fails if it is worth another try.
SealingResult Backlog::prove(const StoredCall& call, const std::stop_token& stop) {
  try {
    const service::Drain::Ticket ticket = service_.enter();
    if (ticket->late) throw NotAdmitted("it is left for the next daemon");
    filecoin::Request request = Call(store_.read_body(call.id)).sealing_request(pool_);
    return {prove_and_wait(service_, ticket, std::move(request), "lotus-" + call.id.uuid, call.miner, stop)};
  } catch (const Error& error) {
    if (service::classify(error.fault()) == service::FailureClass::passing) throw;
    return {.error = log::escape(error.what())};
  }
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

void Backlog::put_back(Entry& entry, std::string trouble, std::chrono::seconds longest_pause) {
  const std::lock_guard lock(mutex_);
  entry.is_being_proved = false;
  entry.last_try = Clock::now();
  entry.due = entry.last_try + std::min(kFirstPause * (1 << std::min(entry.tries++, 10U)), longest_pause);
  entry.trouble = std::move(trouble);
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
         fmt::format("Mend the cause. To give the miner an error instead, delete {}.call in lotus.state_dir",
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
