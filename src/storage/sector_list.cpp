#include "storage/sector_list.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "filecoin/request.hpp"
#include "filecoin/text.hpp"

namespace filprove::storage {
namespace {

std::vector<std::string_view> values_in(std::string_view line) {
  return absl::StrSplit(line, absl::ByAnyChar(" \t\r:,;\""), absl::SkipEmpty());
}

bool is_header(std::string_view line) {
  return std::ranges::none_of(line, [](char letter) { return '0' <= letter && letter <= '9'; });
}

}  // namespace

void add_sector(SectorList& list, std::string_view text) {
  const std::vector<std::string_view> values = values_in(text);
  if (values.empty() || values.size() > 2) {
    fail(Fault::usage, "{:?} is not a sector: write its number, or NUMBER:COMM_R", text.substr(0, 160));
  }
  const uint64_t number = parse_number(values[0]);
  std::optional<Bytes32> comm_r;
  if (values.size() == 2) comm_r = filecoin::parse_commitment(values[1], filecoin::Commitment::replica);
  std::optional<Bytes32>& known = list[number];
  if (known && comm_r && known != comm_r) {
    fail(Fault::usage, "sector {} is listed twice, with two values of comm_r", number);
  }
  if (comm_r) known = comm_r;
}

void add_sectors(SectorList& list, std::string_view file) {
  filecoin::require_unpacked(file, "it");
  size_t number = 0, sectors = 0;
  for (std::string_view line : absl::StrSplit(file, '\n')) {
    ++number;
    line = filecoin::trimmed(line.substr(0, line.find("# ")));  // A spreadsheet's #N/A is no comment.
    if (values_in(line).empty() || line == "#" || (sectors == 0 && is_header(line))) continue;
    try {
      add_sector(list, line);
    } catch (const Error& error) {
      fail(Fault::input, "line {}: {}", number, error.what());
    }
    ++sectors;
  }
  if (sectors == 0) fail(Fault::input, "it names no sector");
}

}  // namespace filprove::storage
