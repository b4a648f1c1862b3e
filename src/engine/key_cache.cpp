#include "engine/key_cache.hpp"

#include <algorithm>
#include <utility>

namespace filprove::engine {
namespace {

template <class Copy>
Copy* first_of(std::list<Copy>& copies, const auto& is_it) {
  const auto found = std::ranges::find_if(copies, is_it);
  return found == copies.end() ? nullptr : &*found;
}

}  // namespace

CardCopy* KeyCache::find(KeyId key, const Lane& lane) {
  return first_of(on_cards, [&](const CardCopy& copy) { return copy.lane == &lane && copy.id() == key; });
}

CardCopy* KeyCache::ready(KeyId key, const Lane& lane) {
  CardCopy* copy = find(key, lane);
  return copy != nullptr && copy->is_ready() ? copy : nullptr;
}

bool KeyCache::stays(KeyId key, const Lane& lane) {
  const CardCopy* copy = find(key, lane);
  return copy != nullptr && !copy->leaving;
}

uint64_t KeyCache::ram_bytes() const {
  uint64_t bytes = 0;
  for (const HostCopy& copy : on_host) bytes += copy.ram_bytes;
  for (const CardCopy& copy : on_cards) bytes += copy.budgeted_bytes();
  return bytes;
}

uint64_t KeyCache::device_bytes(const Lane& lane) const {
  uint64_t bytes = 0;
  for (const CardCopy& copy : on_cards) bytes += copy.lane == &lane ? copy.plan.device_bytes : 0;
  return bytes;
}

bool KeyCache::is_stuck(const HostCopy& copy, std::span<const Lane> lanes) const {
  return std::ranges::any_of(on_cards,
                             [&](const CardCopy& user) { return user.host == &copy && user.lane->retired; }) ||
         std::ranges::any_of(lanes, [&](const Lane& lane) { return lane.host_copy == &copy && lane.retired; });
}

CardCopy& KeyCache::add(CardCopy copy, bool has_host_copy) {
  CardCopy& added = on_cards.emplace_back(std::move(copy));
  if (!has_host_copy) return added;
  added.host = first_of(on_host, [&](const HostCopy& known) {
    return known.id() == added.id() && known.identity == added.identity && !known.leaving;
  });
  if (added.host == nullptr) added.host = &on_host.emplace_back(HostCopy{{added.origin, added.identity}});
  ++added.host->users;
  return added;
}

void KeyCache::note_use(CardCopy& copy, Clock::time_point now) {
  const bool is_first = !std::exchange(copy.last_used, now);
  if (copy.host == nullptr) return;
  HostCopy& host = *copy.host;
  host.last_used = now;
  if (!is_first) return;
  if (host.users == 1 && host.ram_bytes == 0) host.wanted = {};  // An earlier plan may have been another.
  host.wanted = host.wanted | groth16::PinnedRanges::of(copy.plan);
  if (!host.pinned.covers(host.wanted)) host.source = copy.opened.source;
}

bool KeyCache::dismiss(CardCopy& copy) { return !std::exchange(copy.leaving, true); }

bool KeyCache::dismiss(HostCopy& copy) {
  for (CardCopy& user : on_cards) user.leaving = user.leaving || user.host == &copy;
  return !std::exchange(copy.leaving, true);
}

CardCopy* KeyCache::card_copy_to_free(const Lane& lane) {
  return first_of(on_cards,
                  [&](const CardCopy& copy) { return copy.lane == &lane && copy.leaving && copy.users == 0; });
}

HostCopy* KeyCache::host_copy_to_free(const Lane& lane) {
  if (lane.urgent) return nullptr;
  return first_of(on_host, [](const HostCopy& copy) { return copy.leaving && copy.users == 0; });
}

void KeyCache::erase(const KeyCopy& copy) {
  const auto is_it = [&](const KeyCopy& other) { return &other == &copy; };
  if (const CardCopy* on_card = first_of(on_cards, is_it); on_card != nullptr && on_card->host != nullptr) {
    if (--on_card->host->users == 0 && !on_card->host->last_used) on_card->host->leaving = true;
  }
  on_cards.remove_if(is_it);
  on_host.remove_if(is_it);
}

}  // namespace filprove::engine
