// What the daemon shows of itself.
#pragma once

#include <string>

#include "server/doorkeeper.hpp"
#include "server/jobs.hpp"

namespace filprove::server {

// Any thread may call any method. All but is_draining() ask the cards for their free memory, and so may wait.
class Observer {
 public:
  Observer(const engine::Engine& engine, const Jobs& jobs, Journal& journal, const Drain& drain,
           const Doorkeeper& doorkeeper)
      : engine_(engine), jobs_(jobs), journal_(journal), drain_(drain), doorkeeper_(doorkeeper) {}

  bool is_draining() const { return drain_.has_begun(); }

  std::string metrics() const;      // Prometheus's text
  std::string cuzk_status() const;  // JSON, with cuzk's fields
  std::string activity() const;     // JSON, for the page. Its times are seconds from now, so negative

 private:
  const engine::Engine& engine_;
  const Jobs& jobs_;
  Journal& journal_;
  const Drain& drain_;
  const Doorkeeper& doorkeeper_;
};

}  // namespace filprove::server
