// Where the daemon keeps what must outlast it.
#pragma once

#include <filesystem>
#include <optional>

namespace filprove::service {

// systemd's $STATE_DIRECTORY, else "filprove" in the user's state folder. Empty if there is none. It need not exist.
std::optional<std::filesystem::path> state_folder();

}  // namespace filprove::service
