// Listening sockets: our own, or those that systemd holds for us.
#pragma once

#include <optional>
#include <vector>

#include "base/address.hpp"
#include "base/file.hpp"

namespace filprove::server {

// From the moment that one exists, callers queue in the kernel instead of being refused. Destroying it only closes a
// descriptor, so a socket that another process holds keeps its queue for the next daemon.
class Listener {
 public:
  // For a Unix socket, makes its folder and removes a stale socket. A socket that something listens on, or a file of
  // another type, is a Fault::system and stays as it is. The new socket is for its owner and group, and is removed with
  // this object, unless something still listens at its path.
  static Listener bind(const Address& address);

  // Whether a socket listens there. It makes and removes nothing. An address that could not be bound for another
  // reason is a Fault::system.
  static bool is_taken(const Address& address);

  // The sockets that LISTEN_FDS names, if LISTEN_PID is this process.
  static std::vector<Listener> from_systemd();

  // Takes over a descriptor that already listens.
  static Listener adopt(int descriptor);

  Listener(Listener&& other) noexcept;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  int descriptor() const { return socket_->descriptor(); }       // it never blocks
  Address address() const { return Address::of(descriptor()); }  // with the port that the system chose for port 0

 private:
  Listener(File socket, std::string own_path);

  std::optional<File> socket_;
  std::string own_path_;
};

inline std::vector<Listener> only(Listener listener) {
  std::vector<Listener> listeners;
  listeners.push_back(std::move(listener));
  return listeners;
}

}  // namespace filprove::server
