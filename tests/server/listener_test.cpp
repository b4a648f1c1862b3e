#include "server/listener.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "server/connections.hpp"
#include "support/expect.hpp"
#include "support/paths.hpp"

namespace filprove::server {
namespace {

namespace fs = std::filesystem;
using test::fails;

TEST(Address, ReadsWhatCurioAndCuzkWrite) {
  for (const auto* text : {"unix:///run/a.sock", "unix:/run/a.sock", "/run/a.sock"}) {
    EXPECT_EQ(Address::parse(text).text(), "unix:///run/a.sock");
  }
  for (const auto* text : {"127.0.0.1:9820", "[::1]:9820", "prover.lan:65535", ":9820"}) {
    EXPECT_EQ(Address::parse(text).text(), text);
  }
  for (const auto* text :
       {"", "unix://", "host", "host:", "host:65536", "host:-1", "host:1x", "::1:9820", "http://a:1"}) {
    EXPECT_TRUE(fails([&] { Address::parse(text); }, Fault::usage, {"unix://PATH or HOST:PORT"})) << text;
  }
  EXPECT_TRUE(fails([] { Address::parse("/" + std::string(107, 'a')); }, Fault::usage, {"107 bytes"}));
}

TEST(Network, HoldsTheHostsOfItsPrefixAndNoOthers) {
  for (const auto& [network, inside, outside] : {std::tuple{"10.0.0.0/8", "10.255.255.255", "11.0.0.0"},
                                                 {"192.168.4.0/22", "192.168.7.255", "192.168.8.0"},
                                                 {"192.168.4.0/22", "::ffff:192.168.4.0", "::ffff:192.168.3.255"},
                                                 {"10.1.2.3", "10.1.2.3", "10.1.2.2"},
                                                 {"0.0.0.0/0", "203.0.113.9", "::1"},
                                                 {"::/0", "2001:db8::1", "::ffff:10.0.0.1"},
                                                 {"fe80::/10", "febf::1%eth0", "fec0::1"},
                                                 {"::1/128", "::1", ""}}) {
    EXPECT_TRUE(Network::parse(network).contains(inside)) << network;
    EXPECT_FALSE(Network::parse(network).contains(outside)) << network;
  }
  for (const auto* host : {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"}) EXPECT_TRUE(is_loopback(host)) << host;
  for (const auto* host : {"0.0.0.0", "::", "10.0.0.1", "128.0.0.1"}) EXPECT_FALSE(is_loopback(host)) << host;
}

TEST(Network, RefusesWhatCouldBeMisread) {
  for (const auto* text : {"", "10", "10.0.0/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8 ", "::/129",
                           "10.0.0.0/4294967200", "10.0.0.0/255.0.0.0", "010.0.0.1", "curio.lan", "10.0.0.*"}) {
    EXPECT_TRUE(fails([&] { Network::parse(text); }, Fault::usage, {"10.0.0.0/8"})) << text;
  }
  EXPECT_TRUE(fails([] { Network::parse("10.1.2.3/8"); }, Fault::usage, {"beyond its prefix", "write 10.1.2.3 "}));
}

TEST(Listener, MakesItsFolderAndTakesItsSocketAway) {
  const test::TempDir folder;
  const Address address{.path = folder / "run/curio/s"};
  {
    const Listener listener = Listener::bind(address);
    EXPECT_EQ(listener.address(), address);
    EXPECT_EQ(fs::status(address.path).permissions(), fs::perms(0660));
  }
  EXPECT_FALSE(fs::exists(address.path));
}

TEST(Listener, ReplacesAStaleSocketAndNothingElse) {
  const test::TempDir folder;
  const Address address{.path = folder / "s"};
  {
    const Listener crashed = Listener::bind({.path = folder / "old"});
    fs::create_hard_link(folder / "old", address.path);
  }
  ASSERT_TRUE(fs::is_socket(address.path));
  const Listener live = Listener::bind(address);

  EXPECT_TRUE(fails([&] { Listener::bind(address); }, Fault::system, {address.path, "another process is listening"}));
  EXPECT_TRUE(fs::is_socket(address.path));

  test::spill(folder / "notes", "mine");
  EXPECT_TRUE(fails([&] { Listener::bind({.path = folder / "notes"}); }, Fault::system, {"not a socket"}));
  EXPECT_EQ(test::slurp(folder / "notes"), "mine");
}

TEST(Listener, LeavesTheSocketOfASuccessorThatHasTakenItsPath) {
  const test::TempDir folder;
  const Address address{.path = folder / "s"};
  std::optional<Listener> old = Listener::bind(address);
  fs::remove(address.path);
  const Listener successor = Listener::bind(address);
  old.reset();
  EXPECT_TRUE(Listener::is_taken(address));
}

TEST(Listener, DoesNotShareATcpPort) {
  const Listener first = Listener::bind({.host = "127.0.0.1"});
  ASSERT_NE(first.address().port, 0);
  EXPECT_TRUE(fails([&] { Listener::bind(first.address()); }, Fault::system, {first.address().text(), "in use"}));
}

TEST(Listener, AdoptsOnlyASocketThatListens) {
  const File socket(::socket(AF_UNIX, SOCK_STREAM, 0), "a socket");
  EXPECT_TRUE(fails([&] { Listener::adopt(socket.descriptor()); }, Fault::usage, {"Accept=no"}));
}

TEST(Connections, ThoseThatWaitInTheSocketAreAcceptedBeforeItCloses) {
  const test::TempDir folder;
  std::vector<Listener> listeners;
  listeners.push_back(Listener::bind({.path = folder / "s"}));
  sockaddr_un name{.sun_family = AF_UNIX};
  (folder / "s").string().copy(name.sun_path, sizeof name.sun_path - 1);
  std::vector<File> clients, served;
  for (int i = 0; i < 100; ++i) {
    clients.emplace_back(::socket(AF_UNIX, SOCK_STREAM, 0), "a client");
    ASSERT_EQ(::connect(clients.back().descriptor(), reinterpret_cast<const sockaddr*>(&name), sizeof name), 0);
  }
  AccessList access({{.has_default = false}}, [] { ADD_FAILURE(); });  // a Unix socket is not its business
  Connections connections(std::move(listeners), access, Port::grpc, {10}, [&](int socket) {
    served.emplace_back(socket, "a connection");
    return nullptr;
  });
  connections.send_clients_away();
  EXPECT_EQ(served.size(), clients.size());
}

}  // namespace
}  // namespace filprove::server
