#include "server/curl.hpp"

#include <cstdlib>

namespace filprove::server {

Curl::Curl() {
  if (!handle_) fail(Fault::system, "libcurl cannot start");
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, "filprove");
  set(CURLOPT_NOSIGNAL, 1L);

  // A bundled libcurl would look for the certificates where it was built. The second folder is Red Hat's.
  set(CURLOPT_CAPATH, "/etc/ssl/certs:/etc/pki/ca-trust/extracted/pem/directory-hash");
  const char* const more = std::getenv("SSL_CERT_FILE");
  set(CURLOPT_CAINFO, more != nullptr && *more != '\0' ? more : nullptr);
}

}  // namespace filprove::server
