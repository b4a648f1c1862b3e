#include "storage/folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <regex>
#include <thread>

#include "base/error.hpp"
#include "base/links.hpp"

namespace filprove::storage {
namespace {

namespace fs = std::filesystem;

enum Part { kSealed, kCache, kUpdate, kUpdateCache, kParts };
constexpr std::array<std::string_view, kParts> kPartFolders{"sealed", "cache", "update", "update-cache"};

constexpr const char* kNameOfASector = R"(s-[tf]0(\d{1,19})-(\d{1,19}))";

using SectorId = std::pair<uint64_t, uint64_t>;  // the miner, and the number
using Places = std::map<SectorId, std::array<std::vector<fs::path>, kParts>>;

// A look at a path, on a thread that is left behind if it hangs.
template <class Answer>
class Look {
 public:
  Look(std::function<Answer(const fs::path&)> look, fs::path path) : path_(std::move(path)) {
    std::packaged_task<Answer(const fs::path&)> task(std::move(look));
    answer_ = task.get_future();
    thread_ = std::thread(std::move(task), path_);
  }

  ~Look() {
    if (thread_.joinable()) thread_.detach();
  }

  Answer answer_by(Clock::time_point due) {
    if (answer_.wait_until(due) != std::future_status::ready) {
      fail(Fault::system, "{} does not answer. Check its mount", path_.string());
    }
    thread_.join();
    return answer_.get();
  }

 private:
  fs::path path_;
  std::future<Answer> answer_;
  std::thread thread_;
};

bool has_a_part(const fs::path& path) {
  return std::ranges::any_of(kPartFolders, [&](std::string_view part) {
    std::error_code ignored;
    return fs::is_directory(path / part, ignored);
  });
}

Places places_in(const std::regex& name_of_a_sector, const fs::path& folder) {
  Places places;
  for (size_t part = 0; part < kParts; ++part) {
    const fs::path parent = folder / kPartFolders[part];
    if (is_dangling_link(parent)) fail(Fault::system, "{}", why_absent(parent));
    std::error_code error;
    for (fs::directory_iterator entry(parent, error); entry != fs::directory_iterator(); entry.increment(error)) {
      const std::string name = entry->path().filename();
      std::smatch found;
      if (!std::regex_match(name, found, name_of_a_sector)) continue;
      places[{std::stoull(found[1]), std::stoull(found[2])}][part].push_back(entry->path());
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      fail(Fault::system, "cannot list {}: {}", parent.string(), error.message());
    }
  }
  if (!fs::exists(folder)) fail(Fault::system, "{}", why_absent(folder));
  if (!has_a_part(folder)) {
    fail(Fault::system, "{} has no folder named sealed or update. Is it a storage folder, and is it mounted?",
         folder.string());
  }
  return places;
}

// Each replica, with the cache that is beside it if there is one.
std::vector<SectorFiles> copies_in(const std::array<std::vector<fs::path>, kParts>& places, Part replica, Part cache) {
  const auto beside = [](const fs::path& path, Part part) {
    return path.parent_path().parent_path() / kPartFolders[part] / path.filename();
  };
  const std::vector<fs::path>& caches = places[cache];
  std::vector<SectorFiles> copies;
  for (const fs::path& path : places[replica]) {
    const fs::path own = beside(path, cache);
    copies.push_back({path, caches.empty() || std::ranges::count(caches, own) != 0 ? own : caches.front()});
  }
  if (copies.empty() && !caches.empty()) copies.push_back({beside(caches.front(), replica), caches.front()});
  return copies;
}

}  // namespace

bool is_storage_folder(const fs::path& path, Clock::duration timeout) {
  return Look<bool>(has_a_part, path).answer_by(Clock::now() + timeout);
}

bool is_file_of_a_sector(const fs::path& path) {
  const auto is_sector = [](const fs::path& place) {
    return std::regex_match(place.filename().string(), std::regex(kNameOfASector)) &&
           std::ranges::count(kPartFolders, place.parent_path().filename().string()) != 0;
  };
  const fs::path whole = fs::absolute(path).lexically_normal();
  return is_sector(whole) || is_sector(whole.parent_path());
}

Listing list_sectors(std::span<const fs::path> folders, Clock::duration timeout) {
  const Clock::time_point due = Clock::now() + timeout;
  const std::regex name_of_a_sector(kNameOfASector);  // Threads that compile one each race in the locale's cache.
  std::deque<Look<Places>> looks;
  for (const fs::path& folder : folders) looks.emplace_back(std::bind_front(places_in, name_of_a_sector), folder);

  Listing listing;
  Places all;
  for (size_t i = 0; i < folders.size(); ++i) {
    try {
      for (const auto& [id, places] : looks[i].answer_by(due)) {
        for (size_t part = 0; part < kParts; ++part) std::ranges::copy(places[part], std::back_inserter(all[id][part]));
      }
    } catch (const Error& error) {
      listing.unread.push_back({folders[i], error.what()});
    }
  }
  for (const auto& [id, places] : all) {
    const std::vector<SectorFiles> sealed = copies_in(places, kSealed, kCache);
    const std::vector<SectorFiles> updates = copies_in(places, kUpdate, kUpdateCache);
    for (const SectorFiles& files : updates.empty() ? sealed : updates) {
      listing.sectors.push_back({id.first, {id.second, files}});
      if (!updates.empty() && !sealed.empty()) listing.sectors.back().sector.before_update = sealed.front();
    }
  }
  return listing;
}

}  // namespace filprove::storage
