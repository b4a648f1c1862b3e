// Which IP addresses lead back to this machine.
#pragma once

#include <sys/socket.h>

#include <string>

namespace filprove::server::lotus {

// Loopback, or the address of no interface in particular. On another machine it means that machine.
bool means_this_machine(const sockaddr& address);

// Of a numeric address: loopback, or that of one of this machine's interfaces.
bool is_own_address(const std::string& address);

}  // namespace filprove::server::lotus
