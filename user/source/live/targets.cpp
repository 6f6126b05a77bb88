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

std::vector<ProcessIdentity> Targets::named_processes() const {
    std::vector<ProcessIdentity> found;
    if (names.empty()) return found;
    const auto has_name = [&](std::uint32_t pid) {
        return std::ranges::count(names, procfs::name_of(procfs::process_directory(pid))) > 0;
    };
    for (const std::uint32_t pid : procfs::numbered_entries("/proc")) {
        if (pid == static_cast<std::uint32_t>(getpid()) || !has_name(pid)) continue;
        const ProcessIdentity process = ProcessIdentity::of(pid);
        // Again, since the pid may have changed hands before its start was read.
        if (has_name(pid) && process.is_running()) found.push_back(process);
    }
    return found;
}

Targets find_targets(const TargetSelection& selection, WhenAbsent when_absent) {
    Targets targets;
    for (const std::uint32_t pid : std::set(selection.pids.begin(), selection.pids.end())) {
        targets.by_pid.push_back(ProcessIdentity::of(pid));
        check_pid(pid);
    }
    const bool must_run = when_absent == WhenAbsent::fail;
    for (const std::string& name : selection.names) {
        targets.names.push_back(as_kernel_keeps(name));
        if (must_run && Targets{.names = {targets.names.back()}}.named_processes().empty()) {
            throw Failure(fmt::format("no such process: none is named \"{}\"", name),
                          "list the names with: ps -e -o pid,comm");
        }
    }
    if (!targets.by_pid.empty() || !targets.names.empty()) return targets;
    for (const std::string_view name : known_daemons) targets.names.push_back(as_kernel_keeps(name));
    if (must_run && targets.named_processes().empty()) throw no_server_found();
    return targets;
}

}  // namespace rpcscope::source
