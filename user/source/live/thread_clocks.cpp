#include "source/live/thread_clocks.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

std::optional<OpenFile> open_clock(std::uint32_t pid, std::uint32_t tid) {
    const int descriptor =
        open((procfs::thread_directory(pid, tid) + "/schedstat").c_str(), O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 ? std::optional<OpenFile>(descriptor) : std::nullopt;
}

// Nanoseconds on a processor, nanoseconds waiting for one, and turns.
std::optional<ThreadClock> read_clock(const OpenFile& file, std::uint32_t pid, std::uint32_t tid) {
    std::array<char, 80> text{};
    if (pread(file.descriptor(), text.data(), text.size() - 1, 0) <= 0) return std::nullopt;
    std::array<std::uint64_t, 3> fields{};
    char* next = text.data();
    for (std::uint64_t& field : fields) field = std::strtoull(next, &next, 10);
    return fields[2] != 0 ? std::optional(ThreadClock{pid, tid, Duration(fields[0]), fields[2]})
                          : std::nullopt;
}

// The rest are for the targets' libraries and the outputs.
std::size_t spare_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur / 4;
}

}  // namespace

std::optional<ThreadClock> read_thread_clock(std::uint32_t pid, std::uint32_t tid) {
    const std::optional<OpenFile> file = open_clock(pid, tid);
    return file ? read_clock(*file, pid, tid) : std::nullopt;
}

std::vector<ThreadClock> ThreadClocks::read(std::span<const std::uint32_t> pids) {
    const std::size_t most_files = spare_descriptors();
    std::vector<ThreadClock> clocks;
    auto earlier = std::exchange(files_, {});
    for (const std::uint32_t pid : pids) {
        for (const std::uint32_t tid : procfs::numbered_entries(procfs::process_directory(pid) + "/task")) {
            auto kept = earlier.extract(tid);
            std::optional<OpenFile> file = kept ? std::move(kept.mapped()) : open_clock(pid, tid);
            const std::optional<ThreadClock> clock = file ? read_clock(*file, pid, tid) : std::nullopt;
            if (!clock) continue;
            clocks.push_back(*clock);
            if (files_.size() < most_files) files_.emplace(tid, std::move(*file));
        }
    }
    return clocks;
}

}  // namespace rpcscope::source
