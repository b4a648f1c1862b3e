#include "filecoin/forms/damocles.hpp"

#include "filecoin/forms/files.hpp"
#include "filecoin/json.hpp"

namespace filprove::filecoin {

uint64_t damocles_id(Bytes& line) { return json::Object(json::padded(line))["id"].number(); }

Request damocles_request(Kind kind, Bytes line, ThreadPool& pool) {
  // add_file() would take other forms too, and those do not name all that a request needs.
  const json::Object top(json::padded(line));
  const bool is_c2 = json::Object(top.raw("task")).has("c1out");
  if (is_c2 != (kind == Kind::porep)) {
    fail(Fault::input, "it is no {} task: check the processor's args in the worker's config",
         kind == Kind::porep ? "c2" : "snap_prove");
  }
  Draft draft{{.kind = kind}};
  add_file(draft, std::move(line), pool);
  return std::move(draft.request);
}

}  // namespace filprove::filecoin
