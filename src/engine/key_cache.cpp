#include "engine/key_cache.hpp"

#include <utility>

namespace filprove::engine {

void KeyCopy::count(machine::HostBytes& bytes, Life in) const {
  if (lane->urgent || in == Life::leaving) return;
  bytes.add(identity, plan, in <= Life::loaded);
  if (in == Life::loading) bytes.add("", {.host_bytes = origin->demand.making_bytes.value_or(0)});
}

const KeyCopy* KeyCache::find(KeyId key, const Lane& lane) const {
  for (const KeyCopy& copy : copies_) {
    if (copy.lane == &lane && copy.on_card && copy.id() == key) return &copy;
  }
  return nullptr;
}

const KeyCopy* KeyCache::ready(KeyId key, const Lane& lane) const {
  const KeyCopy* copy = find(key, lane);
  return copy != nullptr && copy->life == Life::loaded ? copy : nullptr;
}

bool KeyCache::stays(KeyId key, const Lane& lane) const {
  const KeyCopy* copy = find(key, lane);
  return copy != nullptr && copy->stays();
}

uint64_t KeyCache::device_bytes(const Lane& lane) const {
  uint64_t bytes = 0;
  for (const KeyCopy& copy : copies_) bytes += copy.lane == &lane && copy.on_card ? copy.plan.device_bytes : 0;
  return bytes;
}

const KeyCopy& KeyCache::begin_load(KeyCopy copy) {
  copies_.push_back(std::move(copy));
  recount();
  return copies_.back();
}

// A copy that pins takes over from the one that was parked on its lane.
void KeyCache::end_load(const KeyCopy& copy, OpenKey opened, Placed placed, Clock::time_point now) {
  KeyCopy& loaded = edit(copy);
  if (loaded.life == Life::loading) loaded.life = Life::loaded;
  loaded.opened = std::move(opened);
  loaded.placed = std::move(placed);
  loaded.loaded_share = 1;
  loaded.last_used = now;
  for (const KeyCopy& other : copies_) {
    if (!copy.hasty && !other.on_card && other.lane == copy.lane && other.id() == copy.id()) dismiss(other);
  }
  recount();
}

void KeyCache::end_lease(const KeyCopy& copy, Clock::time_point now, bool counts_as_use) {
  --edit(copy).leases;
  if (counts_as_use) edit(copy).borrowed = false;
  if (counts_as_use) edit(copy).last_used = now;
}

bool KeyCache::park(const KeyCopy& copy) {
  if (!copy.stays()) return false;
  edit(copy).life = copy.has_host_copy() && !copy.lane->urgent ? Life::parking : Life::leaving;
  return true;
}

bool KeyCache::dismiss(const KeyCopy& copy) { return std::exchange(edit(copy).life, Life::leaving) != Life::leaving; }

std::optional<KeyCache::Release> KeyCache::begin_release(const Lane& lane) {
  for (KeyCopy& copy : copies_) {
    if (copy.lane != &lane || copy.leases != 0) continue;
    if (copy.life == Life::leaving) return Release{&copy, true, std::move(copy.placed)};
    if (copy.life == Life::parking) return Release{&copy, false, {std::move(copy.placed.on_card)}};
  }
  return {};
}

void KeyCache::end_release(const Release& release) {
  if (release.whole) return erase(*release.copy);
  KeyCopy& copy = edit(*release.copy);
  if (copy.life == Life::parking) copy.life = Life::parked;
  copy.on_card = false;
  copy.opened = {};
  recount();
}

bool KeyCache::distrust(const std::string& identity) {
  for (const KeyCopy& copy : copies_) {
    if (copy.identity == identity) dismiss(copy);
  }
  return distrusted_.insert(identity).second;
}

void KeyCache::erase(const KeyCopy& copy) {
  copies_.remove_if([&](const KeyCopy& other) { return &other == &copy; });
  recount();
}

void KeyCache::recount() {
  machine::HostBytes bytes;
  for (const KeyCopy& copy : copies_) copy.count(bytes, copy.booked_life());
  host_bytes_ = bytes.total();
}

}  // namespace filprove::engine
