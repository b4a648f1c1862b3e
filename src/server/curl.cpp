#include "server/curl.hpp"

#include <unistd.h>

#include <cstdlib>

namespace filprove::server {
namespace {

// A bundled libcurl would look for the certificates where it was built.
const char* certificates() {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != '\0') return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

}  // namespace

Curl::Curl() {
  if (!handle_) fail(Fault::system, "libcurl cannot start");
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, "filprove");
  set(CURLOPT_NOSIGNAL, 1L);
  if (const char* path = certificates()) set(CURLOPT_CAINFO, path);
}

}  // namespace filprove::server
