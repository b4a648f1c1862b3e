#include "cli/keys/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <memory>

#include "base/error.hpp"

namespace filprove::cli {
namespace {

constexpr long kOk = 200, kPartialContent = 206;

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

std::optional<uint64_t> number_after(std::string_view text, char mark) {
  const size_t at = text.find(mark);
  uint64_t number = 0;
  if (at == std::string_view::npos || std::from_chars(&text[at] + 1, text.end(), number).ec != std::errc{}) return {};
  return number;
}

class Transfer {
 public:
  using Receive = std::function<void(const HttpBody&, ByteView)>;

  Transfer(const std::string& url, uint64_t offset, std::chrono::seconds patience, const Receive& receive)
      : receive_(receive) {
    if (!curl_) fail(Fault::system, "libcurl cannot start");
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_USERAGENT, "filprove");
    set(CURLOPT_CONNECTTIMEOUT, long{patience.count()});
    set(CURLOPT_LOW_SPEED_TIME, long{patience.count()});
    set(CURLOPT_LOW_SPEED_LIMIT, 1024L);
    set(CURLOPT_BUFFERSIZE, 1024L * 1024);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, on_data);
    set(CURLOPT_WRITEDATA, this);
    if (const char* path = certificates()) set(CURLOPT_CAINFO, path);
    if (offset != 0) set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  }

  HttpResult run() {
    const CURLcode code = curl_easy_perform(curl_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    return {status(), fault(code), body_.value_or(HttpBody{})};
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    const CURLcode code = curl_easy_setopt(curl_.get(), option, value);
    if (code != CURLE_OK) fail(Fault::system, "libcurl refuses option {}: {}", int(option), curl_easy_strerror(code));
  }

  long status() const {
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  std::string fault(CURLcode code) const {
    if (code != CURLE_OK && code != CURLE_WRITE_ERROR && code != CURLE_HTTP_RETURNED_ERROR) {
      return error_[0] != '\0' ? error_.data() : curl_easy_strerror(code);
    }
    if (status() != kOk && status() != kPartialContent) return fmt::format("HTTP status {}", status());
    return code == CURLE_OK ? "" : "it sent a part of the file without saying which";
  }

  // From the headers. Empty if the body is not known to be a stretch of the file.
  std::optional<HttpBody> locate_body() const {
    if (status() == kOk) {
      curl_off_t length = -1;
      curl_easy_getinfo(curl_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
      return HttpBody{.file_size = length < 0 ? std::nullopt : std::optional<uint64_t>(length)};
    }
    curl_header* range = nullptr;  // "bytes 100-199/200"
    if (status() != kPartialContent ||
        curl_easy_header(curl_.get(), "Content-Range", 0, CURLH_HEADER, -1, &range) != CURLHE_OK) {
      return {};
    }
    const std::optional<uint64_t> first = number_after(range->value, ' ');
    return first ? std::optional(HttpBody{*first, number_after(range->value, '/')}) : std::nullopt;
  }

  static size_t on_data(char* data, size_t /*one*/, size_t size, void* context) {
    Transfer& self = *static_cast<Transfer*>(context);
    try {
      if (!self.body_) self.body_ = self.locate_body();
      if (!self.body_) return CURL_WRITEFUNC_ERROR;
      self.receive_(*self.body_, as_bytes({data, size}));
      self.body_->offset += size;
      return size;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
  const Receive& receive_;
  std::optional<HttpBody> body_;
  std::exception_ptr thrown_;
};

}  // namespace

HttpResult http_get(const std::string& url, uint64_t offset, std::chrono::seconds patience,
                    const std::function<void(const HttpBody&, ByteView)>& receive) {
  return Transfer(url, offset, patience, receive).run();
}

}  // namespace filprove::cli
