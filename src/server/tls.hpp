// One side's part in TLS.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace filprove::server {

// In PEM. What is not given is empty.
struct Tls {
  std::string certificate, key;  // its own, the certificate followed by its chain
  std::string authority;         // that has signed the other side's certificate

  bool operator==(const Tls&) const = default;
};

inline bool asks_for_certificates(const std::optional<Tls>& server) { return server && !server->authority.empty(); }

struct TlsFiles {
  std::optional<std::filesystem::path> certificate, key, authority;

  // Empty if none is named. A file that does not hold what it should, a key with a password, and a key that is not the
  // certificate's are a Fault::usage that names the file; gRPC would only refuse every connection.
  std::optional<Tls> read() const;
};

}  // namespace filprove::server
