// Who may connect, and that no mistake with the config lets in more.
#include <csignal>

#include "program.hpp"

namespace filprove::server {
namespace {

const std::vector<Interface> kOwn{{Network::parse("198.51.100.1"), Network::parse("198.51.100.0/24")},
                                  {Network::parse("2001:db8:1::1"), Network::parse("2001:db8:1::/64")}};

TEST(AccessRules, ByDefaultTheyLetInWhoeverIsNearbyAndTrustOnlyThisMachine) {
  const AccessRules rules;
  for (const char* host : {"127.0.0.1", "::1", "::ffff:127.0.0.9", "198.51.100.1", "2001:db8:1::1"}) {
    EXPECT_TRUE(rules.lets_in(host, Port::grpc, kOwn) && rules.is_local_or_listed(host, kOwn)) << host;
  }
  for (const char* host :
       {"10.255.255.255", "172.16.0.0", "172.31.255.255", "::ffff:192.168.0.1", "100.64.0.0", "100.127.255.255",
        "169.254.7.7", "fd00::1", "fe80::1%eth0", "198.51.100.255", "2001:db8:1::2"}) {
    EXPECT_TRUE(rules.lets_in(host, Port::grpc, kOwn) && rules.lets_in(host, Port::status, kOwn)) << host;
    EXPECT_FALSE(rules.is_local_or_listed(host, kOwn)) << host;
  }
  for (const char* host : {"11.0.0.0", "172.15.255.255", "172.32.0.0", "192.169.0.0", "100.63.255.255", "100.128.0.0",
                           "198.51.101.0", "::ffff:203.0.113.9", "2001:db8:2::1", "::10.0.0.1", "fec0::1", ""}) {
    EXPECT_FALSE(rules.lets_in(host, Port::grpc, kOwn) || rules.lets_in(host, Port::status, kOwn)) << host;
    EXPECT_FALSE(rules.is_local_or_listed(host, kOwn)) << host;
  }
}

TEST(AccessRules, APeerFromAfarMayShowACertificateOrAMinersTokenUnlessAListLeavesItOut) {
  AccessRules rules{.asks_for_certificates = true};
  EXPECT_TRUE(rules.lets_in("203.0.113.9", Port::grpc, kOwn));
  EXPECT_TRUE(rules.lets_in("203.0.113.9", Port::lotus, kOwn));
  EXPECT_FALSE(rules.lets_in("203.0.113.9", Port::status, kOwn));

  rules.allowed = {.has_default = false, .listed = {Network::parse("192.0.2.0/24"), Network::parse("fd00::/8")}};
  for (const Port port : {Port::grpc, Port::status, Port::lotus}) {
    EXPECT_TRUE(rules.lets_in("192.0.2.7", port, kOwn));
    for (const char* host : {"203.0.113.9", "10.0.0.1", "127.0.0.1"}) EXPECT_FALSE(rules.lets_in(host, port, kOwn));
  }
  EXPECT_TRUE(rules.is_local_or_listed("192.0.2.7", kOwn));
  EXPECT_EQ(rules.line_to_let_in(Strings{"::ffff:203.0.113.9", "fe80::1%eth0"}),
            R"(allowed_networks = ["192.0.2.0/24", "fd00::/8", "203.0.113.9", "fe80::1"])");
}

TEST(AccessOfACall, OneFromThisMachineIsLocalOnEveryKindOfSocket) {
  const test::TempDir folder;
  AccessList access({}, [] {});
  std::atomic<bool> is_local = false;
  const auto handle = [&](Method, const CallPtr& call) {
    is_local = call->is_local_or_listed();
    call->reply(pb::GetStatusResponse());
  };
  RpcServer server(handle, access, {}, 1);
  std::vector<Address> addresses{{.path = folder / "s"}, {.host = "127.0.0.1"}};
  const auto is_ipv6_loopback = [](const Interface& own) { return own.address.contains("::1"); };
  if (std::ranges::any_of(own_interfaces(), is_ipv6_loopback)) addresses.push_back({.host = "::1"});
  for (const Address& address : addresses) {
    Listener listener = Listener::bind(address);
    const Client client(listener.address());
    const Connections connections(only(std::move(listener)), access, Port::grpc, {10},
                                  [&](int connection) { return server.serve(connection); });
    client.call<pb::GetStatusResponse>("GetStatus", pb::GetStatusRequest());
    EXPECT_TRUE(is_local.exchange(false)) << address.text();
  }
  EXPECT_FALSE(access.is_local_or_listed({.host = "203.0.113.9"}));
}

class Access : public Program {
 protected:
  static bool lets_us_in(const Address& port) {
    pb::GetStatusResponse status;
    return Client(port).try_call("GetStatus", pb::GetStatusRequest(), status).code == Code::ok;
  }
};

TEST_F(Access, ANamedConfigThatIsAbsentStopsTheDaemon) {
  Process served({"serve", "-c", folder / "typo.toml", "-l", address.text(), "--backend=cpu"});
  ASSERT_TRUE(served.comes_to_log("typo.toml does not exist"));
  EXPECT_EQ(served.wait(), 2);
}

TEST_F(Access, AReloadOfAnEmptyConfigKeepsTheListAlsoForTheNextProver) {
  configure("access.allowed_networks = ['10.0.0.0/8']");
  Process served(serve({"-l", "127.0.0.1:0"}));
  const Address port = tcp_address_of(served);
  test::spill(config, "");
  served.signal(SIGHUP);
  ASSERT_TRUE(served.comes_to_log("cuzk.toml again"));
  ASSERT_FALSE(lets_us_in(port));
  EXPECT_TRUE(holds(served.log(), {"access.allowed_networks is no longer in the config"}));

  ::kill(served.prover(), SIGKILL);
  ASSERT_TRUE(served.comes_to_log("restart 1"));
  EXPECT_FALSE(lets_us_in(port));

  configure("access.allowed_networks = ['default']");
  served.signal(SIGHUP);
  EXPECT_TRUE(test::eventually([&] { return lets_us_in(port); }));
}

TEST_F(Access, AConfigFromAPipeIsNotReadAgain) {
  configure("access.allowed_networks = ['10.0.0.0/8']");
  Process served({"-c", R"(exec "$@" < <(cat "$0"))", config, FILPROVE_PROGRAM, "serve", "-c", "/dev/stdin", "-l",
                  "127.0.0.1:0", "--backend=cpu"},
                 {}, "/bin/bash");
  const Address port = tcp_address_of(served);
  served.signal(SIGHUP);
  ASSERT_TRUE(served.comes_to_log("again"));
  EXPECT_FALSE(lets_us_in(port));
  EXPECT_TRUE(holds(served.log(), {"nothing has changed", "not a regular file"}));
}

// The daemon and its clients run in a network of their own, which leads nowhere else. Every address of it ends on its
// loopback interface, and a client that calls an address also calls from it.
class AccessInANamespace : public Program {
 protected:
  void SetUp() override {
    if (run({"unshare", "-Urn", "ip", "link", "set", "lo", "up"}).wait() != 0) {
      GTEST_SKIP() << "this machine cannot make a network namespace";
    }
  }

  static Process run(Strings words) {
    return Process(std::move(words), {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, "/usr/bin/env");
  }

  Process serve_everywhere(const char* program = FILPROVE_PROGRAM, const Strings& flags = {}) const {
    constexpr const char* kNetwork =
        "set -e; ip link set lo up; ip address add 198.51.100.1/24 dev lo\n"
        "for peer in 198.51.100.7 203.0.113.9 203.0.113.10 10.9.9.9 100.64.0.9; do\n"
        "  ip route add local $peer dev lo\n"
        "done; exec \"$@\"";
    Strings words = serve(flags);
    words.insert(words.begin(),
                 {"RIGGED=" + folder.path().string(), "unshare", "-Urn", "bash", "-c", kNetwork, "bash", program});
    return run(words);
  }

  void listen_everywhere(const std::string& more) const {
    configure("daemon.status_listen = '0.0.0.0:9821'\n" + more);
    rewrite(address.text(), "0.0.0.0:9820");
  }

  static Process beside(const Process& served, Strings words) {
    words.insert(words.begin(), {"nsenter", "-U", "-n", "--preserve-credentials", "-t", std::to_string(served.id())});
    return run(words);
  }

  // Of the gRPC port and the status port.
  static int ports_open_to(const std::string& peer, const Process& served) {
    const char* const get = R"(exec 3<>/dev/tcp/$0/9821; printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3; read -ru 3)";
    return int(beside(served, {FILPROVE_PROGRAM, "status", "--metrics", "--server", peer + ":9820"}).wait() == 0) +
           int(beside(served, {"bash", "-c", get, peer}).wait() == 0);
  }
};

TEST_F(AccessInANamespace, WithNoListAPeerFromTheInternetIsRefusedAndTheLoggedLineLetsItIn) {
  listen_everywhere("");
  const Process served = serve_everywhere();
  ASSERT_TRUE(served.comes_to_log("readiness: "));
  const Strings nearby{"127.0.0.1", "198.51.100.1", "198.51.100.7", "10.9.9.9", "100.64.0.9"};
  for (const std::string& peer : nearby) EXPECT_EQ(ports_open_to(peer, served), 2) << peer;
  ASSERT_EQ(ports_open_to("203.0.113.9", served), 0);

  const std::string line = R"(allowed_networks = ["default", "203.0.113.9"])";
  ASSERT_TRUE(served.comes_to_log(line));
  listen_everywhere("[access]\n" + line);
  served.signal(SIGHUP);
  ASSERT_TRUE(served.comes_to_log("cuzk.toml again"));
  EXPECT_EQ(ports_open_to("203.0.113.9", served), 2);
  EXPECT_EQ(ports_open_to("10.9.9.9", served), 2);
  EXPECT_EQ(ports_open_to("203.0.113.10", served), 0);
}

TEST_F(AccessInANamespace, ACertificateLetsAPeerFromAfarInAndCountsAsBeingListed) {
  const std::string certificate = folder / "own.pem", key = folder / "own.key";
  if (run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
           "/CN=all", "-addext", "subjectAltName=IP:127.0.0.1,IP:10.9.9.9,IP:203.0.113.9", "-keyout", key, "-out",
           certificate})
          .wait() != 0) {
    GTEST_SKIP() << "this machine has no openssl";
  }
  const std::string tls = fmt::format("access.tls_certificate = '{}'\naccess.tls_key = '{}'\n", certificate, key);
  listen_everywhere(tls);
  for (const char* mishap : {"gpu0.stalls", "gpu1.stalls"}) test::spill(folder / mishap, "");
  const Process served = serve_everywhere(RIGGED_PROGRAM, {"--test-keys"});
  ASSERT_TRUE(served.comes_to_log("readiness: "));
  const auto call_from = [&](const std::string& peer, Strings words) {
    words.insert(words.begin(), FILPROVE_PROGRAM);
    words.insert(words.end(), {"--server", peer + ":9820", "--tls-ca", certificate, "--tls-certificate", certificate,
                               "--tls-key", key});
    return beside(served, words);
  };
  Strings prove = prove_case({"--test-keys"});
  prove.erase(std::ranges::find(prove, "--server"), prove.end() - 1);
  const Process owner = call_from("127.0.0.1", prove);
  std::string job;
  ASSERT_TRUE(test::eventually([&] {
    Process list = call_from("10.9.9.9", {"jobs", "--json"});
    if (list.wait() == 0) job = nlohmann::json::parse(list.out()).value("/jobs/0/job_id"_json_pointer, "");
    return !job.empty();
  }));
  EXPECT_EQ(call_from("10.9.9.9", {"jobs", "--cancel", job}).wait(), 1);  // Nobody has asked for its certificate.
  EXPECT_EQ(call_from("203.0.113.9", {"jobs"}).wait(), 1);

  listen_everywhere(tls + fmt::format("access.tls_client_ca = '{}'", certificate));
  served.signal(SIGHUP);
  ASSERT_TRUE(served.comes_to_log("cuzk.toml again"));
  EXPECT_EQ(call_from("203.0.113.9", {"jobs", "--cancel", job}).wait(), 0);
}

TEST_F(AccessInANamespace, DoctorNamesAConnectedClientThatARestartWouldLockOut) {
  listen_everywhere("access.allowed_networks = ['0.0.0.0/0']");
  const Process served = serve_everywhere();
  ASSERT_TRUE(served.comes_to_log("readiness: "));
  listen_everywhere("");
  const char* const connected = R"(exec 3<>/dev/tcp/203.0.113.9/9820 4<>/dev/tcp/10.9.9.9/9820; exec "$@")";
  Process doctor = beside(served, {"bash", "-c", connected, "bash", FILPROVE_PROGRAM, "doctor", "-c", config,
                                   "--backend=cpu", "--test-keys", "wpost-2k"});
  EXPECT_EQ(doctor.wait(), 1);
  EXPECT_TRUE(holds(doctor.out(), {"FAIL  access", R"(allowed_networks = ["default", "203.0.113.9"])"}));
  EXPECT_FALSE(holds(doctor.out(), {"10.9.9.9"}));
}

}  // namespace
}  // namespace filprove::server
