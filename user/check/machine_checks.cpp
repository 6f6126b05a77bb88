#include "check/machine_checks.h"

#include <fmt/format.h>

#include <cstdio>
#include <utility>

namespace rpcscope::check {
namespace {

using enum CheckStatus;

Check failed(std::string_view id, const Failure& obstacle) {
    return {id, failure, obstacle.what(), obstacle.hint()};
}

Check judge_kernel(const MachineFacts& facts) {
    constexpr std::pair oldest{5, 10};
    std::pair<int, int> version;
    const std::string name = "Linux " + facts.kernel_release;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): five digits cannot overflow.
    if (std::sscanf(facts.kernel_release.c_str(), "%5d.%5d", &version.first, &version.second) != 2) {
        return {"kernel", unknown, name + " has no version number"};
    }
    if (version >= oldest) return {"kernel", ok, name};
    // Distributions port BPF features back to older kernels.
    const std::string fix = "use Linux 5.10 or later";
    if (facts.probes_attached) return {"kernel", warning, name + " takes the probes, but is untested", fix};
    return {"kernel", facts.probe_failure ? failure : warning, name + " is older than any that is tested",
            fix};
}

Check judge_btf(const MachineFacts& facts) {
    if (facts.btf_obstacle) return failed("btf", *facts.btf_obstacle);
    return {"btf", ok, "the kernel describes its types"};
}

Check judge_tracepoints(const std::vector<source::Tracepoint>& tracepoints) {
    if (tracepoints.empty()) return {"tracepoints", unknown, "the probes cannot be opened to list them"};
    std::vector<std::string> all;
    std::vector<std::string> missing;
    for (const source::Tracepoint& tracepoint : tracepoints) {
        if (!tracepoint.present) return {"tracepoints", unknown, "they cannot be looked up without BTF"};
        all.push_back(tracepoint.name);
        if (!*tracepoint.present) missing.push_back(tracepoint.name);
    }
    if (missing.empty()) return {"tracepoints", ok, fmt::format("{}", fmt::join(all, ", "))};
    return {"tracepoints", failure, fmt::format("the kernel lacks {}", fmt::join(missing, ", ")),
            "use a kernel built with CONFIG_BPF_EVENTS, CONFIG_FTRACE_SYSCALLS and CONFIG_INET"};
}

Check judge_capabilities(const MachineFacts& facts) {
    if (facts.privilege_obstacle) return failed("capabilities", *facts.privilege_obstacle);
    return judge_rights(facts.rights);
}

Check judge_lockdown(const MachineFacts& facts) {
    if (facts.lockdown_obstacle) return failed("lockdown", *facts.lockdown_obstacle);
    if (facts.lockdown_mode == "none") return {"lockdown", ok, "off"};
    if (!facts.lockdown_mode.empty()) return {"lockdown", ok, facts.lockdown_mode + " mode allows tracing"};
    if (facts.probes_attached) return {"lockdown", ok, "none is reported, and the probes are allowed"};
    return {"lockdown", unknown, "/sys/kernel/security/lockdown is absent or cannot be read"};
}

Check judge_probes(const MachineFacts& facts) {
    if (facts.probe_failure) return failed("probes", *facts.probe_failure);
    if (facts.probes_attached) {
        const std::string build =
            facts.probes_read_directly ? "direct reads" : "reads through helpers, which cost more";
        const std::string hooks = facts.hooks == source::Hooks::sockets
                                      ? "hooks on sockets"
                                      : "hooks on system calls, which every process pays for";
        return {"probes", ok, fmt::format("loaded, attached, and seen to run, with {}; {}", build, hooks)};
    }
    return {"probes", unknown, "not tried, because of the failure above"};
}

Check judge_profile(const MachineFacts& facts) {
    if (!facts.probes_attached) return {"profile", unknown, "not tried without the probes"};
    if (!facts.profile_failure) return {"profile", ok, "the timer for --profile starts"};
    return {"profile", warning, facts.profile_failure->what(), facts.profile_failure->hint()};
}

}  // namespace

std::string missing_capabilities(const OptionalRights& rights) {
    if (rights.ptrace) return rights.read_search ? "" : "CAP_DAC_READ_SEARCH";
    return rights.read_search ? "CAP_SYS_PTRACE" : "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
}

Check judge_rights(const OptionalRights& rights) {
    const std::string missing = missing_capabilities(rights);
    if (missing.empty()) return {"capabilities", ok, "enough to trace any user's process"};
    return {
        "capabilities", warning,
        "a server of another user can be traced, but its sockets, stacks and earlier waits may be missing",
        "run it as root (sudo), or give it " + missing};
}

Check judge_priority(bool has_priority) {
    if (has_priority) return {"priority", ok, "the tracer may run ahead of a busy server"};
    return {"priority", warning,
            "the tracer cannot raise its priority, so a busy server can make it lose events",
            "run it as root (sudo), give it CAP_SYS_NICE, or start it at nice -15"};
}

Check judge_nfsd(std::uint64_t threads) {
    if (threads == 0) return {"kernel_nfsd", ok, "not running in this network namespace"};
    return {"kernel_nfsd", warning, "the kernel's nfsd is running, and its calls cannot be seen",
            "capture its traffic with tcpdump, and give the file to 'rpcscope report'"};
}

std::vector<Check> judge_machine(const MachineFacts& facts) {
    return {judge_kernel(facts),
            judge_btf(facts),
            judge_tracepoints(facts.tracepoints),
            judge_capabilities(facts),
            judge_lockdown(facts),
            judge_probes(facts),
            judge_profile(facts),
            judge_priority(facts.has_priority),
            judge_nfsd(facts.nfsd_threads)};
}

}  // namespace rpcscope::check
