// filprove check: whether the sectors in some storage folders can be proved.
#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/progress_display.hpp"
#include "cli/storage_flags.hpp"
#include "storage/storage_reader.hpp"

namespace filprove::cli {
namespace {

constexpr std::string_view kUnreadable = "unreadable";

struct CheckFlags {
  std::vector<std::filesystem::path> folders;
  std::optional<uint64_t> miner;
  StorageFlags storage;
  bool json = false;
};

class SectorCheck {
 public:
  explicit SectorCheck(const CheckFlags& flags)
      : choice_(flags.storage.choose(flags.folders, flags.miner, false)),
        without_comm_r_(std::ranges::count_if(choice_.sectors, [](const auto& one) { return !one.sector.comm_r; })) {
    for (const storage::BadSector& bad : read(flags.storage.reads())) {
      const auto& [miner, sector] = choice_.sectors[bad.index];
      failures_.push_back({miner, sector.number, bad.is_damaged ? "damaged" : kUnreadable, bad.file, bad.cause});
    }
    for (const uint64_t number : choice_.absent) {
      if (choice_.unread.empty()) {
        failures_.push_back({flags.miner, number, "missing", {}, "none of the folders holds it"});
      } else {
        failures_.push_back({flags.miner, number, kUnreadable, {}, "it may be in a folder that was not checked"});
      }
    }
  }

  bool has_passed() const { return failures_.empty() && choice_.unread.empty(); }

  void print() const {
    for (const Failure& one : failures_) {
      fmt::println("Sector {}{} {}: {}", one.sector, one.miner ? fmt::format(" of f0{}", *one.miner) : "",
                   one.state == kUnreadable ? "could not be read" : "cannot be proved", log::escape(one.cause));
    }
    for (const auto& folder : choice_.unread) fmt::println("A folder was not checked: {}", log::escape(folder.cause));
    fmt::println("{} of {} sectors can be proved.", total() - failures_.size(), total());
    if (without_comm_r_ != 0) fmt::println("{}", caveat());
  }

  Json json() const {
    Json bad = Json::array(), folders = Json::array();
    for (const Failure& one : failures_) {
      bad.push(Json::object()
                   .set("miner_id", one.miner)
                   .set("sector", one.sector)
                   .set("state", one.state)
                   .set("file", one.file)
                   .set("cause", one.cause));
    }
    for (const auto& [path, cause] : choice_.unread) {
      folders.push(Json::object().set("folder", path.string()).set("cause", cause));
    }
    return Json::object()
        .set("sectors", total())
        .set("provable", total() - failures_.size())
        .set("without_comm_r", without_comm_r_)
        .set("note", without_comm_r_ != 0 ? Json(caveat()) : Json())
        .set("bad", bad)
        .set("unread_folders", folders);
  }

 private:
  struct Failure {
    std::optional<uint64_t> miner;
    uint64_t sector;
    std::string_view state;
    std::optional<std::string> file;
    std::string cause;
  };

  std::vector<storage::BadSector> read(const storage::ReadOptions& options) const {
    std::vector<storage::Challenge> challenges;
    challenges.reserve(choice_.sectors.size());
    for (const auto& found : choice_.sectors) challenges.push_back({found.sector, {}, storage::random_leaves()});
    ProgressDisplay display;
    storage::ReadThreads threads(options);
    return storage::StorageReader(threads, storage::kRulesForACommand)
        .read(challenges, {.progress = display.progress_of("checking the sectors")}, {});
  }

  uint64_t total() const { return choice_.sectors.size() + choice_.absent.size(); }

  std::string caveat() const {
    return fmt::format(
        "The chain's comm_r was not given for {}, so this shows only that a sector's files agree with each other. "
        "Give it with --sector-list.",
        without_comm_r_ == total() ? "any sector" : fmt::format("{} of them", without_comm_r_));
  }

  const StorageFlags::Choice choice_;
  const uint64_t without_comm_r_;
  std::vector<Failure> failures_;
};

}  // namespace

void add_check(Command& program) {
  Command command = program.subcommand("check", "Check that the sectors in storage folders can be proved");
  command.footer(R"(It reads ten random challenges of each sector, as a WindowPoSt does. It needs no GPU and no key, and
changes no file.

Examples:
  filprove check /mnt/store1 /mnt/store2
  filprove check /mnt/store1 --miner f01000 --sector-list sectors.txt --json)");
  const auto flags = std::make_shared<CheckFlags>();
  command
      .option("FOLDER", "", "A storage folder, which holds sealed/ and cache/",
              [flags](const std::string& text) { assign(flags->folders.emplace_back(), text); })
      .repeated()
      .required();
  command.option("--miner", "ID", "Only this provider's sectors: 1000, f01000 or t01000",
                 [flags](const std::string& text) { flags->miner = filecoin::parse_miner(text); });
  flags->storage.declare(command);
  command.flag("--json", "Print the result as JSON", flags->json);
  command.action([flags] {
    const SectorCheck check(*flags);
    flags->json ? check.json().print() : check.print();
    return check.has_passed() ? 0 : 1;
  });
}

}  // namespace filprove::cli
