#include "machine/cards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/numbers.hpp"

namespace filprove::machine {
namespace {

// In `form`, an x stands for a hex digit.
bool has_form(std::string_view text, std::string_view form) {
  return std::ranges::equal(text, form,
                            [](char c, char f) { return f == 'x' ? std::isxdigit(uint8_t(c)) != 0 : c == f; });
}

}  // namespace

std::string parse_card_name(std::string_view text) {
  std::string name;
  for (const unsigned char c : text) name += char(std::tolower(c));
  name.erase(0, name.find_first_not_of(' ')).erase(name.find_last_not_of(' ') + 1);

  if (!name.empty() && name.find_first_not_of("0123456789") == std::string::npos) {
    return std::to_string(parse_number(name, 0, 1023));
  }
  const std::string uuid = name.starts_with("gpu-") ? name.substr(4) : name;
  if (has_form(uuid, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) return "GPU-" + uuid;
  if (has_form(name, "xx:xx.x")) return "0000:" + name;
  if (has_form(name, "xxxx:xx:xx.x")) return name;
  if (has_form(name, "0000xxxx:xx:xx.x")) return name.substr(4);
  fail(Fault::usage, "{:?} is not a whole number, a UUID or a PCI address: `nvidia-smi -L` lists the GPUs' UUIDs",
       text);
}

std::string identity_of(const cuda::Device& card) { return fmt::format("{}, PCI {}", card.uuid, card.address); }

CardChoice choose_cards(const std::vector<std::string>& names, const std::vector<cuda::Device>& usable) {
  if (names.empty()) return {usable};
  CardChoice choice;
  std::map<int, std::string> first_names;
  for (const std::string& name : names) {
    const auto card = std::ranges::find_if(usable, [&](const cuda::Device& any) {
      return name == std::to_string(any.ordinal) || name == any.uuid || name == any.address;
    });
    if (card == usable.end()) {
      choice.missing.push_back(name);
    } else if (first_names.emplace(card->ordinal, name).first->second == name) {
      choice.cards.push_back(*card);
    }
  }
  return choice;
}

}  // namespace filprove::machine
