// The children for sealing. The daemon decodes each task in full, and then proves a small WindowPoSt in its place.
#include <sys/stat.h>

#include "damocles_child.hpp"
#include "support/process.hpp"

namespace filprove::server {
namespace {

json task_of(const std::string& file) { return json::parse(test::slurp(test::data_path("forms/" + file)))["task"]; }
json c2_task() { return task_of("damocles-c2-line.json"); }
json snap_task() { return task_of("damocles-snap.json"); }
std::string line_of(uint64_t id, const json& task) { return json{{"id", id}, {"task", task}}.dump() + '\n'; }

class Damocles : public Harness {
 protected:
  Damocles() {
    std::signal(SIGPIPE, SIG_IGN);  // A child that has died fails its test, and not the program.
    options.engine.decode = [this](const filecoin::Request& request, ThreadPool& pool) {
      if (request.kind != filecoin::Kind::window_post) {
        sealing_decodes.pass();
        filecoin::decode(request, pool);
      }
      return filecoin::decode(request_from(stand_in), pool);
    };
  }
  void TearDown() override { stop(); }

  testing::AssertionResult is_proof(const json& reply, uint64_t id, const char* pointer) const {
    if (reply.size() != 3 || reply.at("id") != id || !reply.at("err_msg").is_null()) {
      return testing::AssertionFailure() << reply.dump();
    }
    Result result;
    result.set_status(Result::COMPLETED);
    result.set_proof(as_text(reply.at(json::json_pointer(pointer)).get<Bytes>()));
    return proves(result, stand_in);
  }

  const pb::SubmitProofRequest stand_in = window_post(1);
};

TEST_F(Damocles, AChildIsReadyAtOnceAndAnswersWhenTheDaemonComes) {
  Child c2("c2", address), snap("snap_prove", address);
  EXPECT_EQ(c2.first_line, "c2 processor ready");
  EXPECT_EQ(snap.first_line, "snap_prove processor ready");
  c2.send(line_of(UINT64_MAX, c2_task()));
  snap.send(line_of(0, snap_task()));
  ASSERT_TRUE(c2.comes_to_log("waits for the daemon") && snap.comes_to_log("waits for the daemon"));

  start();
  EXPECT_TRUE(is_proof(c2.reply(), UINT64_MAX, "/output/proof"));
  EXPECT_TRUE(is_proof(snap.reply(), 0, "/output"));
  EXPECT_EQ(c2.end(), 0);
  EXPECT_EQ(c2.line(), "");
}

TEST_F(Damocles, ItKeepsReadingWhileItProvesAndEachBadTaskGetsItsOwnError) {
  sealing_decodes.close();
  start();
  Child c2("c2", address);
  c2.send(line_of(1, c2_task()));
  ASSERT_TRUE(sealing_decodes.reached());

  c2.send("\r\nnot JSON\n{\"task\":{}}\n" + line_of(2, snap_task()));
  EXPECT_TRUE(is_error(c2.reply(), 2, "no c2 task"));
  EXPECT_TRUE(c2.comes_to_log("its id cannot be read"));
  c2.send("{\"id\":3}\r\n");
  EXPECT_TRUE(is_error(c2.reply(), 3, "task"));
  json task = c2_task();
  task["c1out"]["registered_proof"] = "a \"quoted\"\nname";
  c2.send(line_of(4, task));
  EXPECT_TRUE(is_error(c2.reply(), 4, "quoted"));

  sealing_decodes.open();
  EXPECT_TRUE(is_proof(c2.reply(), 1, "/output/proof"));
  task = c2_task();
  task["sector_id"] = 7;
  c2.send(line_of(5, task));
  EXPECT_TRUE(is_error(c2.reply(), 5, "sector 7"));
}

TEST_F(Damocles, ItWaitsForRoomInTheQueue) {
  options.limits.queue_bytes = 1;
  shared.steps.close();
  start();
  Child c2("c2", address), snap("snap_prove", address);
  c2.send(line_of(1, c2_task()));
  ASSERT_TRUE(shared.steps.reached());
  snap.send(line_of(2, snap_task()));
  ASSERT_TRUE(snap.comes_to_log("queue"));
  shared.steps.open();
  EXPECT_TRUE(is_proof(c2.reply(), 1, "/output/proof"));
  EXPECT_TRUE(is_proof(snap.reply(), 2, "/output"));
}

TEST_F(Damocles, ItWaitsThroughAMissingKeyAFullGpuAndAGpusFault) {
  std::filesystem::remove(options.engine.keys.params_path(kWindow));
  options.now = [began = Clock::now()] { return began + 1000 * (Clock::now() - began); };  // so that holds end too
  shared.failing_loads = 3;
  shared.failing_steps = 2;
  start();
  Child c2("c2", address);
  c2.send(line_of(1, c2_task()));
  ASSERT_TRUE(test::eventually([&] { return c2.has_replied() || metric("cuzk_proofs_failed_total") >= 3; }));
  install_key(kWindow, folder / "keys");
  ASSERT_TRUE(is_proof(c2.reply(), 1, "/output/proof"));
  EXPECT_TRUE(c2.comes_to_log("no key"));
}

TEST_F(Damocles, AJobThatSomeoneCancelsIsAnError) {
  shared.loads.close();
  start();
  Child c2("c2", address);
  c2.send(line_of(1, c2_task()));
  ASSERT_TRUE(shared.loads.reached());
  pb::CancelProofRequest cancel;
  cancel.set_job_id(status().jobs(0).job_id());
  client.call<pb::CancelProofResponse>("CancelProof", cancel);
  EXPECT_TRUE(is_error(c2.reply(), 1, "cancelled"));
}

TEST_F(Damocles, RepliesGoOnWhateverBecomesOfItsStandardError) {
  const std::string pipe = folder / "log";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  for (const std::string_view reader : {"has gone", "does not read", "never was"}) {
    std::optional<File> log(std::in_place, ::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), pipe);
    while (::write(log->descriptor(), "\n", 1) == 1) continue;
    Child c2("c2", address, R"(exec "$@" 2>)" + (reader == "never was" ? "&-" : pipe));
    if (reader == "has gone") log.reset();
    c2.send("not JSON\n{\"id\":1}\n");
    ASSERT_TRUE(is_error(c2.reply(), 1, "task")) << reader;
    EXPECT_EQ(c2.end(), 0) << reader;
  }
}

TEST_F(Damocles, ALineThatDoesNotFitInMemoryOrIsCutShortGetsAnError) {
  Child c2("c2", address, R"(ulimit -d 200000 && exec "$@")");
  for (const auto& [id, head, tail] :
       {std::tuple{1, R"({"id":1,"task":{})", "}\n"}, {2, R"({"task":{},)", "\"id\": 2}\r\n"}}) {
    c2.send(head);
    c2.send_spaces(200 * kMiB);
    c2.send(tail);
    ASSERT_TRUE(is_error(c2.reply(), id, "memory"));
  }
  c2.send(line_of(3, c2_task()).substr(0, 1000) + '\n');
  EXPECT_TRUE(is_error(c2.reply(), 3, ""));
  EXPECT_EQ(c2.end(), 0);
}

using SlowDamocles = Damocles;

TEST_F(SlowDamocles, ALineOverTheLimitGetsAnErrorAndTheNextIsRead) {
  Child c2("c2", address);
  c2.send(R"({"id":1,"task":{})");
  c2.send_spaces(kGiB);
  c2.send("}\n");
  EXPECT_TRUE(is_error(c2.reply(), 1, "the limit is 1 GiB"));
  c2.send("{\"id\":2}\n");
  EXPECT_TRUE(is_error(c2.reply(), 2, "task"));
}

TEST_F(Damocles, ARequestOutlivesADaemonThatIsKilled) {
  Child c2("c2", address);
  {
    test::Process doomed(FILPROVE_PROGRAM, {"serve", "--listen", address.text(), "--backend=cpu", "--threads=1",
                                            "--test-keys", "--params", folder / "none"});
    c2.send(line_of(1, c2_task()));
    ASSERT_TRUE(test::eventually([&] {
      pb::GetStatusResponse now;
      Client(address).try_call("GetStatus", pb::GetStatusRequest(), now);
      return std::ranges::any_of(now.queues(), [](const auto& queue) { return queue.pending() + queue.in_progress(); });
    }));
    doomed.end(SIGKILL);
  }
  ASSERT_TRUE(test::eventually([&] { return !Listener::is_taken(address); }));
  start();
  EXPECT_TRUE(is_proof(c2.reply(), 1, "/output/proof"));
}

TEST_F(Damocles, WhenItsInputEndsItExitsAndItsJobsStop) {
  Child waiting("c2", address);
  waiting.send(line_of(1, c2_task()));
  ASSERT_TRUE(waiting.comes_to_log("waits for the daemon"));
  EXPECT_EQ(waiting.end(), 0);
  EXPECT_EQ(waiting.line(), "");

  shared.loads.close();
  start();
  Child proving("c2", address);
  proving.send(line_of(1, c2_task()));
  ASSERT_TRUE(shared.loads.reached());
  EXPECT_EQ(proving.end(), 0);
  EXPECT_TRUE(comes_to_hold(0));
}

}  // namespace
}  // namespace filprove::server
