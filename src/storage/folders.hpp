// Storage folders, as Lotus, Curio and Damocles lay them out:
//
//   sealed/s-t0MINER-N   cache/s-t0MINER-N/          a sealed sector
//   update/s-t0MINER-N   update-cache/s-t0MINER-N/   the same after SnapDeals, which is then proved from these
#pragma once

#include "storage/sector_files.hpp"

namespace filprove::storage {

// A folder that has not answered for this long is taken for a dead mount.
inline constexpr std::chrono::seconds kTimeToList{60};

// Whether it has one of those four folders. A dead mount is a Fault::system.
bool is_storage_folder(const std::filesystem::path& path, Clock::duration timeout = kTimeToList);

// Whether it is a replica's place, or a place in a cache. It goes by the names alone.
bool is_file_of_a_sector(const std::filesystem::path& path);

struct FoundSector {
  uint64_t miner = 0;
  StoredSector sector;
};

struct UnreadFolder {
  std::filesystem::path path;
  std::string cause;  // a sentence that names it
};

struct Listing {
  std::vector<FoundSector> sectors;  // by miner and number. A sector is there once for each copy, in the folders' order
  std::vector<UnreadFolder> unread;
};

// It lists the folders side by side, and opens no sector's file. A replica's cache may be in another of the folders. A
// sector that has only one of the two is listed too, with the place where the other should be.
Listing list_sectors(std::span<const std::filesystem::path> folders, Clock::duration timeout = kTimeToList);

}  // namespace filprove::storage
