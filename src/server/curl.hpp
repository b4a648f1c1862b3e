// A libcurl handle for HTTP and HTTPS, which trusts the system's certificates.
#pragma once

#include <curl/curl.h>

#include <memory>

#include "base/error.hpp"

namespace filprove::server {

class Curl {
 public:
  Curl();

  CURL* get() const { return handle_.get(); }

  template <class T>
  void set(CURLoption option, T value) {
    const CURLcode code = curl_easy_setopt(get(), option, value);
    if (code != CURLE_OK) fail(Fault::system, "libcurl refuses option {}: {}", int(option), curl_easy_strerror(code));
  }

  long number(CURLINFO which) const {
    long value = 0;
    curl_easy_getinfo(get(), which, &value);
    return value;
  }

 private:
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace filprove::server
