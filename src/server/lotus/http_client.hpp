// Requests with a bearer token. It follows no redirect and uses no proxy, so the token goes only where it is sent.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "base/sizes.hpp"
#include "server/curl.hpp"

namespace filprove::server::lotus {

struct HttpReply {
  enum class End {
    answered,
    timed_out,  // once the request was sent
    broken,     // The answer is cut short, too long, or not HTTP.
    not_sent,
    loopback,  // and so not called
  };
  End end{};
  long status = 0;
  std::string body;
  std::string trouble;  // empty for status 200. The same trouble has the same words each time, and never the token
  std::string peer;     // the numeric address that has answered

  bool is_unauthorized() const { return status == 401 || status == 403; }
};

// For one thread at a time. It keeps its connections.
class HttpClient {
 public:
  HttpClient(std::string token, std::stop_token stop);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  // Fails with Fault::cancelled, at once, when `stop` says so.
  HttpReply post(const std::string& url, const std::string& json, std::chrono::milliseconds limit,
                 uint64_t most_bytes = 16 * kMiB);
  HttpReply get(const std::string& url, std::chrono::milliseconds limit);

  // However the URL spells it, and whatever a name resolves to.
  void never_call_loopback();

  // libcurl sends a request again if a connection that it has kept dies before any answer. After this it keeps none.
  void never_send_twice() { curl_.set(CURLOPT_FRESH_CONNECT, 1L); }

  // Another program's words, fit for a message: brief, and without the token.
  std::string quote(std::string text) const;

 private:
  HttpReply send(const std::string& url, std::chrono::milliseconds limit, uint64_t most_bytes);
  CURLcode perform();

  const std::string token_;
  const std::stop_token stop_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> transfers_{curl_multi_init(), curl_multi_cleanup};
  bool has_met_loopback_ = false;  // in this request
  Curl curl_;
};

}  // namespace filprove::server::lotus
