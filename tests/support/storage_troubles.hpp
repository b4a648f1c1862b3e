// What may befall a stored sector, or the storage that it is on.
#pragma once

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "storage/sector_files.hpp"
#include "support/paths.hpp"

namespace filprove::test {

// File modes then bind even root, also in the threads and programs that `work` starts.
inline void as_a_user(const std::function<void()>& work) {
  std::jthread([&] {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> rights{};
    ::syscall(SYS_capget, &header, rights.data());
    for (const int right : {CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH}) {
      ::prctl(PR_CAPBSET_DROP, right);
      rights[0].effective &= ~CAP_TO_MASK(right);
      rights[0].inheritable &= ~CAP_TO_MASK(right);
    }
    ::syscall(SYS_capset, &header, rights.data());
    work();
  });
}

inline void wipe(const std::filesystem::path& file) {
  const uint64_t size = file_size(file);
  resize_file(file, 0);
  resize_file(file, size);
}

// Sectors 1 to 4, of 2 KiB, each get evidence against them.
inline void damage_four(std::span<storage::StoredSector> sectors) {
  wipe(sectors[0].files.replica);
  resize_file(sectors[1].files.cache / "sc-02-data-tree-r-last.dat", 16);
  remove(sectors[2].files.cache / "p_aux");
  sectors[3].comm_r = sectors[0].comm_r;
}

// While it lasts, a storage folder cannot be read. Its reads hang only under the library slow_reads.
class Outage {
 public:
  enum Kind { unreadable_folder, empty_mount_point, hanging_reads };

  Outage(Kind kind, std::filesystem::path folder) : kind_(kind), folder_(std::move(folder)) {
    if (kind == unreadable_folder) permissions(folder_, std::filesystem::perms::none);
    if (kind == hanging_reads) spill(folder_ / "hangs", "");
    if (kind != empty_mount_point) return;
    rename(folder_, away());
    create_directory(folder_);
  }
  Outage(const Outage&) = delete;

  ~Outage() {
    std::error_code ignored;
    if (kind_ == unreadable_folder) permissions(folder_, std::filesystem::perms::owner_all, ignored);
    if (kind_ == hanging_reads) remove(folder_ / "hangs", ignored);
    if (kind_ == empty_mount_point) rename(away(), folder_, ignored);
  }

 private:
  std::filesystem::path away() const { return folder_.string() + ".away"; }

  const Kind kind_;
  const std::filesystem::path folder_;
};

}  // namespace filprove::test
