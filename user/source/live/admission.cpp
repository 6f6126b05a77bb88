#include "source/live/admission.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "base/open_file.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

constexpr std::uint32_t first_login_uid = 1000;

struct Share {
    std::size_t processes = 0;
    std::size_t threads = 0;

    [[nodiscard]] Share with(const Candidate& process) const {
        return {processes + 1, threads + process.threads};
    }
    [[nodiscard]] bool fits(const Share& most) const {
        return processes <= most.processes && threads <= most.threads;
    }
};

constexpr Share share_of_one_user{64, 4096};
/// Half of the probes' tables, so that root always has the rest.
constexpr Share share_of_all_users{512, 8192};

/// Another user can make a pid namespace only inside a user namespace, which then belongs to that user.
bool is_in_container_of_root(const std::string& directory) {
    const int descriptor = open((directory + "/ns/pid").c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    const OpenFile pids(descriptor);
    if (pids.status().st_ino == procfs::inode_of("/proc/self/ns/pid")) return false;
    const OpenFile users(ioctl(descriptor, NS_GET_USERNS));
    uid_t owner = 0;
    return ioctl(users.descriptor(), NS_GET_OWNER_UID, &owner) == 0 && owner == 0;
}

Standing standing_of(const std::string& directory, std::uint32_t uid,
                     std::span<const std::uint32_t> trusted_uids) {
    if (uid == 0) return Standing::root;
    const bool is_trusted = uid < first_login_uid || uid == getuid() ||
                            std::ranges::count(trusted_uids, uid) != 0 || is_in_container_of_root(directory);
    return is_trusted ? Standing::trusted : Standing::guest;
}

}  // namespace

std::vector<Candidate> find_candidates(std::span<const std::string> names,
                                       std::span<const std::uint32_t> trusted_uids) {
    std::vector<Candidate> found;
    if (names.empty()) return found;
    for (const std::uint32_t pid : procfs::numbered_entries("/proc")) {
        const std::string directory = procfs::process_directory(pid);
        if (pid == static_cast<std::uint32_t>(getpid()) ||
            std::ranges::count(names, procfs::name_of(directory)) == 0)
            continue;
        const std::string status = procfs::read_file(directory + "/status");
        if (!procfs::shows_running(status)) continue;
        const auto number = [&](const char* key) {
            return static_cast<std::uint32_t>(
                std::strtoul(procfs::status_field(status, key).c_str(), nullptr, 10));
        };
        // The first is the real one, which a set-user-id program leaves as it was.
        const std::uint32_t uid = number("Uid");
        found.push_back({pid, uid, number("Threads"), standing_of(directory, uid, trusted_uids)});
    }
    return found;
}

Admission admit(std::vector<Candidate> candidates, std::size_t room, bool shuns_guests) {
    std::ranges::sort(candidates, {}, [](const Candidate& process) {
        return std::tuple(process.standing, !process.is_traced, process.pid);
    });
    Admission result;
    std::map<std::uint32_t, Share> by_user;
    Share of_all_users;
    for (const Candidate& process : candidates) {
        const bool is_root = process.standing == Standing::root;
        const Share own = by_user[process.uid].with(process);
        if (process.standing == Standing::guest && shuns_guests) {
            result.passed_over.emplace_back(process, Refusal::is_guest);
        } else if (!is_root &&
                   !(own.fits(share_of_one_user) && of_all_users.with(process).fits(share_of_all_users))) {
            result.passed_over.emplace_back(process, Refusal::over_share);
        } else if (result.admitted.size() >= room) {
            result.passed_over.emplace_back(process, Refusal::no_room);
        } else {
            result.admitted.push_back(process);
            by_user[process.uid] = own;
            if (!is_root) of_all_users = of_all_users.with(process);
            shuns_guests = shuns_guests || process.standing != Standing::guest;
        }
    }
    return result;
}

std::string passed_over_warning(const Candidate& process, Refusal refusal) {
    const std::string start =
        fmt::format("process {} of user {} has a followed name, but is not traced", process.pid, process.uid);
    switch (refusal) {
        case Refusal::is_guest:
            return fmt::format("{} beside a trusted server; if it is a server too, give --trust-uid {}",
                               start, process.uid);
        case Refusal::over_share:
            return fmt::format(
                "{}: a user gets {} processes and {} threads, and all but root {} and {}; give -p for more",
                start, share_of_one_user.processes, share_of_one_user.threads, share_of_all_users.processes,
                share_of_all_users.threads);
        case Refusal::no_room: break;
    }
    return fmt::format("{}: one trace covers at most {} processes", start, most_targets);
}

}  // namespace rpcscope::source
