#include "source/names/name_search.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <future>

#include "base/units.h"
#include "source/live/procfs.h"
#include "source/names/afs_partitions.h"
#include "source/names/file_paths.h"

namespace rpcscope::source {
namespace {

// An answer is a number and a path, or a number, a name and a partition, with NUL between them.
using Answer = ExpendableProcess::Answer;

/// Runs look-ups one after another, but goes on without one that hangs, as the costliest file well may.
class LookUps {
  public:
    void run(std::function<void()> look_up) {
        constexpr std::chrono::milliseconds patience(50);
        constexpr std::size_t most_at_once = 32;
        std::erase_if(slow_,
                      [](const auto& job) { return job.wait_for(Duration{}) == std::future_status::ready; });
        if (slow_.size() == most_at_once) slow_.clear();
        slow_.push_back(std::async(std::launch::async, std::move(look_up)));
        slow_.back().wait_for(patience);
    }

  private:
    std::vector<std::future<void>> slow_;  ///< Destroying one waits for its end.
};

void tell(const VolumeNamed& named, const Answer& answer) {
    answer(fmt::format("{1}{0}{2}{0}{3}", '\0', named.volume, named.name, named.partition));
}

void search_volume(std::uint32_t volume, const std::vector<AfsPartitions>& servers, const Answer& answer) {
    for (const AfsPartitions& partitions : servers) {
        if (const std::optional<VolumeNamed> named = partitions.find(volume)) return tell(*named, answer);
    }
}

void search_volumes(std::vector<std::string> names, const std::vector<AfsPartitions>& servers,
                    const Answer& answer) {
    for (const AfsPartitions& partitions : servers) {
        if (names.empty()) return;
        partitions.for_each_volume([&](const VolumeNamed& named) {
            if (std::erase(names, named.name) != 0) tell(named, answer);
            return !names.empty();
        });
    }
}

void search_file(std::span<const std::uint8_t> handle, const std::vector<FilePaths>& servers,
                 const Answer& answer) {
    const std::optional<GaneshaFile> file = protocol::ganesha::read_file(handle);
    for (const FilePaths& paths : servers) {
        const std::optional<std::string> path = paths.path_of(handle);
        if (file && path) return answer(fmt::format("{}{}{}", file->hash, '\0', *path));
    }
}

void search(const NameRequest& request, const Answer& answer) {
    std::vector<AfsPartitions> afs_servers;
    std::vector<FilePaths> nfs_servers;
    for (const std::uint32_t pid : request.pids) {
        if (!request.volumes.empty() || !request.volume_names.empty())
            afs_servers.emplace_back(procfs::process_directory(pid) + "/root");
        if (!request.file_handles.empty()) nfs_servers.emplace_back(pid);
    }
    LookUps look_ups;
    for (const std::uint32_t volume : request.volumes)
        look_ups.run([&, volume] { search_volume(volume, afs_servers, answer); });
    for (const std::span<const std::uint8_t> handle : request.file_handles)
        look_ups.run([&, handle] { search_file(handle, nfs_servers, answer); });
    search_volumes(request.volume_names, afs_servers, answer);
}

}  // namespace

NameSearch::NameSearch(const NameRequest& request)
    : process_([&](const Answer& answer) { search(request, answer); }) {}

std::vector<Event> NameSearch::take_names(Time deadline, Time stamp) {
    std::vector<Event> names;
    for (const std::string& answer : process_.take_answers(deadline)) {
        const std::vector<std::string> parts = absl::StrSplit(answer, absl::ByChar('\0'));
        const std::uint64_t number = number_in<std::uint64_t>(parts[0]).value_or(0);
        if (parts.size() == 2) names.emplace_back(FileNamed{stamp, number, parts[1]});
        if (parts.size() == 3)
            names.emplace_back(VolumeNamed{stamp, static_cast<std::uint32_t>(number), parts[1], parts[2]});
    }
    return names;
}

}  // namespace rpcscope::source
