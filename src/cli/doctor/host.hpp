// The doctor's checks of the machine around the cards.
#pragma once

#include <filesystem>

#include "base/resources.hpp"
#include "cli/doctor/finding.hpp"

namespace filprove::cli {

// `cores` and `installed` are what the process would have without its control group.
Finding examine_cores(size_t cores, const CgroupLimits& limits);
Finding examine_memory(uint64_t installed, const CgroupLimits& limits, uint64_t budget);

// `device` is the card's folder, or a link to it, in /sys/bus/pci/devices.
Finding examine_link(const std::string& card, const std::filesystem::path& device);

}  // namespace filprove::cli
