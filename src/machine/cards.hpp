// Which cards a user means. CUDA's ordinals do not follow nvidia-smi's order, so a card may also be named by what does
// not change: its UUID or its PCI address.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cuda/backend.hpp"

namespace filprove::machine {

// Reads an ordinal, a UUID or a PCI address as any tool prints it, and writes it as cuda::Device does. Fails with
// Fault::usage.
std::string parse_card_name(std::string_view text);

std::string identity_of(const cuda::Device& card);  // "GPU-5f3c…, PCI 0000:c1:00.0"

struct CardChoice {
  std::vector<cuda::Device> cards;
  std::vector<std::string> missing;  // the names that no usable card has
};

// No names means every usable card. A name that is repeated gives its card again, but a second name for it does not.
CardChoice choose_cards(const std::vector<std::string>& names, const std::vector<cuda::Device>& usable);

}  // namespace filprove::machine
