#include "engine/engine.hpp"

#include <algorithm>

#include "engine/workers.hpp"

namespace filprove::engine {
namespace {

using Lock = Workers::Lock;

Eviction free_key(Workers& workers, KeyId key, bool even_if_needed) {
  Lock lock(workers.mutex);
  const Eviction eviction = workers.scheduler.evict(key, even_if_needed);
  workers.announce();
  if (eviction.freed_bytes == 0 && !even_if_needed) return eviction;
  workers.changed.wait(lock, [&] {
    return std::ranges::none_of(workers.scheduler.keys().all(), [&](const KeyCopy& copy) {
      return copy.id() == key && copy.life == Life::leaving && (even_if_needed || !copy.lane->retired);
    });
  });
  return eviction;
}

void ask_backend(const groth16::Backend& backend, LaneStatus& status) {
  status.device = backend.name();
  status.bytes_moved = backend.bytes_moved();
  status.lost = !status.retired && backend.is_lost();
  if (status.retired || status.lost) return;
  const groth16::Backend::Memory memory = backend.memory();
  status.vram_total = memory.total;
  status.vram_free = memory.free;
}

}  // namespace

Engine::Engine(Options options, machine::Hardware hardware)
    : workers_(std::make_unique<Workers>(std::move(options), std::move(hardware))) {}

// Completions may still call the engine while it closes.
Engine::~Engine() { workers_->close(); }

JobId Engine::submit(std::shared_ptr<Work> work, const JobOptions& options, Completion done) {
  const Lock lock(workers_->mutex);
  const JobId job = workers_->scheduler.submit(std::move(work), options, std::move(done));
  workers_->announce();
  return job;
}

std::optional<bool> Engine::cancel(JobId job) {
  const Lock lock(workers_->mutex);
  const std::optional<bool> was_running = workers_->scheduler.cancel(job);
  workers_->announce();
  return was_running;
}

size_t Engine::position(JobId job) const {
  const Lock lock(workers_->mutex);
  return workers_->scheduler.jobs().position(job);
}

Eviction Engine::evict(KeyId key) { return free_key(*workers_, key, false); }

void Engine::unload(KeyId key) { free_key(*workers_, key, true); }

void Engine::give_up(int card, const std::string& cause) {
  const Lock lock(workers_->mutex);
  workers_->scheduler.give_up(card, cause);
  workers_->announce();
}

Status Engine::status(bool asks_cards) const {
  Lock lock(workers_->mutex);
  Status status = workers_->scheduler.status();
  std::vector<const groth16::Backend*> backends;
  for (const Lane& lane : workers_->scheduler.lanes()) {
    if (!workers_->scheduler.stands_by(lane)) backends.push_back(lane.backend);
  }
  lock.unlock();

  status.threads = workers_->hardware.pool->size();
  for (size_t i = 0; asks_cards && i < backends.size(); ++i) ask_backend(*backends[i], status.lanes[i]);
  return status;
}

}  // namespace filprove::engine
