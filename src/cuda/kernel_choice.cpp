#include "cuda/kernel_choice.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "base/error.hpp"

namespace filprove::cuda {

KernelChoice KernelChoice::parse(std::string_view text) {
  std::string words(text);
  std::ranges::transform(words, words.begin(), [](unsigned char c) { return char(c == ',' ? ' ' : std::tolower(c)); });
  KernelChoice choice;
  std::istringstream list(words);
  for (std::string word; list >> word;) {
    if (word == "auto") continue;
    const bool of_additions = word == "affine" || word == "xyzz";
    std::optional<bool>& setting = of_additions ? choice.affine : choice.tensor;
    if (setting || !(of_additions || word == "tensor" || word == "plain")) {
      fail(Fault::usage, "\"{}\" is not auto, or a choice of affine or xyzz and of tensor or plain", text);
    }
    setting = word == "affine" || word == "tensor";
  }
  return choice;
}

std::string KernelChoice::text() const {
  if (!affine && !tensor) return "auto";
  const std::string additions = !affine ? "" : *affine ? "affine" : "xyzz";
  const std::string butterflies = !tensor ? "" : *tensor ? "tensor" : "plain";
  return additions + (affine && tensor ? "," : "") + butterflies;
}

}  // namespace filprove::cuda
