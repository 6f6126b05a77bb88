#include "source/names/name_search.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "base/units.h"
#include "source/live/procfs.h"
#include "source/names/afs_partitions.h"
#include "source/names/file_paths.h"

namespace rpcscope::source {
namespace {

// An answer is a number and a path, or a number, a name and a partition, with NUL between them.
using Answer = ExpendableProcess::Answer;

void search_volumes(std::uint32_t pid, NameRequest& left, const Answer& answer) {
    const AfsPartitions partitions(procfs::process_directory(pid) + "/root");
    const auto tell = [&](const VolumeNamed& named) {
        answer(fmt::format("{1}{0}{2}{0}{3}", '\0', named.volume, named.name, named.partition));
    };
    std::erase_if(left.volumes, [&](std::uint32_t volume) {
        const std::optional<VolumeNamed> named = partitions.find(volume);
        if (named) tell(*named);
        return named.has_value();
    });
    if (left.volume_names.empty()) return;
    partitions.for_each_volume([&](const VolumeNamed& named) {
        if (std::erase(left.volume_names, named.name) != 0) tell(named);
        return !left.volume_names.empty();
    });
}

void search_files(std::uint32_t pid, NameRequest& left, const Answer& answer) {
    const FilePaths paths(pid);
    std::erase_if(left.file_handles, [&](const std::vector<std::uint8_t>& handle) {
        const std::optional<GaneshaFile> file = protocol::ganesha::read_file(handle);
        const std::optional<std::string> path = paths.path_of(handle);
        if (file && path) answer(fmt::format("{}{}{}", file->hash, '\0', *path));
        return path.has_value();
    });
}

void search(NameRequest left, const Answer& answer) {
    for (const std::uint32_t pid : left.pids) {
        if (!left.volumes.empty() || !left.volume_names.empty()) search_volumes(pid, left, answer);
        if (!left.file_handles.empty()) search_files(pid, left, answer);
    }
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
