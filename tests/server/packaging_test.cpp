// The shipped unit and the examples, whose lines a provider copies.
#include "support/paths.hpp"

namespace filprove::server {
namespace {

std::string shipped_file(const std::string& name) { return test::slurp(test::data_path("../../" + name)); }

TEST(Packaging, TheUnitStartsAfterTheKeysDiskAndOutlivesAProverThatTheKernelKills) {
  const std::string unit = shipped_file("packaging/systemd/filprove.service");
  for (const char* line :
       {"\nAfter=remote-fs.target data.mount data-zk.mount data-zk-params.mount\n", "\nOOMPolicy=continue\n"}) {
    EXPECT_NE(unit.find(line), std::string::npos) << line;
  }
}

TEST(Packaging, NoExampleTakesThePortOfLotusWorker) {
  for (const char* name : {"packaging/cuzk.toml", "docs/lotus.md"}) {
    const std::string example = shipped_file(name);
    EXPECT_NE(example.find(":9822"), std::string::npos) << name;
    EXPECT_EQ(example.find(":3456"), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace filprove::server
