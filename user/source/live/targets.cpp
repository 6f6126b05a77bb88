#include "source/live/targets.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "base/failure.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

constexpr auto known_daemons =
    std::to_array<std::string_view>({"ganesha.nfsd", "gpfs.ganesha.nfsd", "dafileserver", "fileserver",
                                     "davolserver", "volserver", "ptserver", "vlserver"});

// The kernel keeps no more of a process's name.
constexpr std::size_t longest_name = 15;

void check_pid(std::uint32_t pid) {
    const std::string status = procfs::read_file(procfs::process_directory(pid) + "/status");
    if (!procfs::is_running(pid)) {
        throw Failure(fmt::format("no such process: {}", pid),
                      "check the pid with ps, or name the server with --comm");
    }
    if (const std::string process = procfs::status_field(status, "Tgid"); process != std::to_string(pid)) {
        throw Failure(fmt::format("{} is a thread of process {}", pid, process),
                      fmt::format("trace the whole process with -p {}", process));
    }
    if (pid == static_cast<std::uint32_t>(getpid())) {
        throw Failure(fmt::format("{} is rpcscope itself", pid), "give the pid of the server");
    }
    if (procfs::status_field(status, "Kthread") == "1" ||
        procfs::status_field(status, "State").starts_with('I')) {
        throw Failure(fmt::format("{} is a kernel thread", pid),
                      "rpcscope traces servers in user space; it cannot see the kernel's nfsd");
    }
}

Failure no_server_found() {
    const std::string cause =
        fmt::format("no running server was found (looked for {})", fmt::join(known_daemons, ", "));
    if (procfs::kernel_nfsd_threads() > 0) {
        return {cause + "; this machine runs the kernel's nfsd, which rpcscope cannot trace",
                "capture its traffic with tcpdump, and give the file to 'rpcscope report'"};
    }
    return {cause, "name one with -p PID or --comm NAME, or start one with 'rpcscope trace -- COMMAND'"};
}

std::string as_kernel_keeps(std::string_view name) {
    return std::string(name.substr(0, longest_name));
}

}  // namespace

ProcessIdentity ProcessIdentity::of(std::uint32_t pid) {
    return {pid, procfs::start_ticks(pid)};
}

bool ProcessIdentity::is_running() const {
    return procfs::is_running(pid) && procfs::start_ticks(pid) == start_ticks;
}

std::optional<ProcessIdentity> Targets::identify_named(std::uint32_t pid) const {
    const ProcessIdentity process = ProcessIdentity::of(pid);
    // Only now, since the pid may have changed hands before its start was read.
    const bool has_name = std::ranges::count(names, procfs::name_of(procfs::process_directory(pid))) > 0;
    return has_name && process.is_running() ? std::optional(process) : std::nullopt;
}

std::vector<ProcessIdentity> Targets::named_processes() const {
    std::vector<ProcessIdentity> found;
    for (const Candidate& named : admit(find_candidates(names, trusted_uids), most_targets, false).admitted) {
        if (const auto process = identify_named(named.pid)) found.push_back(*process);
    }
    return found;
}

Targets find_targets(const TargetSelection& selection, WhenAbsent when_absent) {
    Targets targets{.trusted_uids = selection.trusted_uids};
    for (const std::uint32_t pid : std::set(selection.pids.begin(), selection.pids.end())) {
        targets.by_pid.push_back(ProcessIdentity::of(pid));
        check_pid(pid);
    }
    const bool must_run = when_absent == WhenAbsent::fail;
    for (const std::string& name : selection.names) {
        targets.names.push_back(as_kernel_keeps(name));
        if (must_run && find_candidates({&targets.names.back(), 1}, {}).empty()) {
            throw Failure(fmt::format("no such process: none is named \"{}\"", name),
                          "list the names with: ps -e -o pid,comm");
        }
    }
    if (!targets.by_pid.empty() || !targets.names.empty()) return targets;
    for (const std::string_view name : known_daemons) targets.names.push_back(as_kernel_keeps(name));
    if (must_run && find_candidates(targets.names, {}).empty()) throw no_server_found();
    return targets;
}

}  // namespace rpcscope::source
