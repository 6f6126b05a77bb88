#include "source/live/dispatcher_probes.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "base/hash.h"
#include "base/text.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

std::string describe_refusal(int error) {
    if (error == ENODEV) return "the kernel lacks CONFIG_UPROBE_EVENTS, or /sys is not mounted";
    const bool is_forbidden = error == EACCES || error == EPERM;
    return fmt::format("the kernel refused it: {}{}", std::strerror(error),
                       is_forbidden ? " (it can take CAP_SYS_ADMIN)" : "");
}

}  // namespace

const DispatcherProbes::Sites& DispatcherProbes::sites_in(const OpenFile& program) {
    const struct stat& file = program.status();
    const std::uint64_t key =
        stable_hash(file.st_dev, file.st_ino, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    if (const Sites* known = sites_by_file_.find(key)) return *known;
    Sites sites;
    if (const auto elf = symbols::ElfFile::from_path(program.path()); elf && elf->is_native()) {
        for (const symbols::RxgenDispatcher& dispatcher : symbols::find_rxgen_dispatchers(*elf))
            sites.push_back(dispatcher.site);
    }
    return sites_by_file_.insert(key, std::move(sites));
}

void DispatcherProbes::update(std::uint32_t pid) {
    probes_.describe_dispatchers(pid, nullptr);
    processes_.erase(pid);
    const ProcessIdentity identity = ProcessIdentity::of(pid);
    if (!probes_.has_target(pid)) return;
    const std::string directory = procfs::process_directory(pid);
    const std::string name = procfs::name_of(directory);
    std::optional<OpenFile> program = OpenFile::regular(directory + "/exe");
    if (!identity.is_running()) return;
    if (!program) return warn(name, "its program cannot be read (that takes CAP_SYS_PTRACE)");
    const Sites& sites = sites_in(*program);
    if (sites.empty()) return warn(name, "no rxgen dispatcher was found in its program");
    if (sites.size() > MOST_DISPATCHERS)
        return warn(name, fmt::format("it has more than {} dispatchers", int{MOST_DISPATCHERS}));
    if (processes_.size() == MOST_PROCESSES_WITH_UPROBES)
        return warn(name, fmt::format("{} processes have one already", processes_.size()));
    Process& added =
        processes_.emplace(pid, Process{identity, name, std::move(*program), sites}).first->second;
    if (!is_paused_) attach(added);
}

void DispatcherProbes::attach(Process& process) {
    const std::uint32_t pid = process.identity.pid;
    // Its pid may be another's by now.
    if (!process.identity.is_running() || !probes_.has_target(pid)) return;
    dispatcher_sites described{};
    for (const symbols::OpcodeSite& site : process.sites) {
        ProbeLink link = probes_.attach_uprobe(pid, process.program.path(), site.file_offset);
        if (!link) {
            const int error = errno;
            process.links.clear();
            if (process.identity.is_running()) warn(process.name, describe_refusal(error));
            return;
        }
        described.sites[process.links.size()] = {
            static_cast<std::uint32_t>(site.file_offset % SMALLEST_PAGE_BYTES), site.opcode_offset,
            site.xdr_offset};
        process.links.push_back(std::move(link));
    }
    probes_.describe_dispatchers(pid, &described);
}

void DispatcherProbes::pause() {
    is_paused_ = true;
    for (auto& [pid, process] : processes_) {
        probes_.describe_dispatchers(pid, nullptr);
        process.links.clear();
    }
}

void DispatcherProbes::resume() {
    if (!std::exchange(is_paused_, false)) return;
    for (auto& [pid, process] : processes_) attach(process);
}

void DispatcherProbes::warn(const std::string& name, const std::string& cause) {
    // A traced script runs any number of programs.
    constexpr std::size_t most_warnings = 16;
    std::string text = fmt::format(
        "--uprobes: {} has no uprobe, so some of its calls may stay (encrypted): {}", printable(name), cause);
    if (warned_.size() < most_warnings && warned_.insert(text).second) warnings_.post(std::move(text));
}

}  // namespace rpcscope::source
