#include "check/machine_facts.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <memory>
#include <string_view>

#include "bpf/records.h"
#include "source/live/prerequisites.h"
#include "source/live/probes.h"
#include "source/live/procfs.h"

namespace rpcscope {
namespace {

// A probe attaches to the type that the kernel declares for its tracepoint, so tracefs is not needed.
std::vector<Tracepoint> find_tracepoints() {
    libbpf_set_print(nullptr);
    const std::unique_ptr<btf, void (*)(btf*)> types(btf__parse(kernel_btf_path, nullptr), btf__free);
    std::vector<Tracepoint> tracepoints;
    for (const std::string& name : Probes::tracepoints()) {
        Tracepoint tracepoint{name};
        const std::string type = "btf_trace_" + tracepoint.name;
        if (types)
            tracepoint.present = btf__find_by_name_kind(types.get(), type.c_str(), BTF_KIND_TYPEDEF) > 0;
        tracepoints.push_back(std::move(tracepoint));
    }
    return tracepoints;
}

std::optional<Failure> try_probes(ProbeSettings settings, Duration sample_period, MachineFacts& facts) {
    settings.sample_period = sample_period;
    try {
        const Probes probes(settings, [](auto) { return true; });
        facts.probes_read_directly = probes.reads_directly();
        return std::nullopt;
    } catch (const Failure& failure) {
        return failure;
    }
}

// Only tried, since the rest of the check has no claim to run ahead of the server.
bool may_raise_priority() {
    const int usual = getpriority(PRIO_PROCESS, 0);
    const bool raised = raise_priority();
    setpriority(PRIO_PROCESS, 0, usual);
    return raised;
}

}  // namespace

OptionalRights OptionalRights::of_this_process() {
    return {.ptrace = has_capability(CAP_SYS_PTRACE),
            .read_search = has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE),
            .map_files = has_capability(CAP_CHECKPOINT_RESTORE) || has_capability(CAP_SYS_ADMIN)};
}

// Among hundreds of busy server threads, a fair share of the processor is too little to keep up with them.
bool raise_priority() {
    constexpr int niceness = -15;
    return getpriority(PRIO_PROCESS, 0) <= niceness || setpriority(PRIO_PROCESS, 0, niceness) == 0;
}

MachineFacts read_machine(const ProbeSettings& settings) {
    utsname system{};
    uname(&system);
    MachineFacts facts{.kernel_release = system.release,
                       .lockdown_mode = lockdown_mode(),
                       .tracepoints = find_tracepoints(),
                       .rights = OptionalRights::of_this_process(),
                       .has_priority = may_raise_priority(),
                       .nfsd_threads = procfs::kernel_nfsd_threads(),
                       .privilege_obstacle = privilege_obstacle(),
                       .btf_obstacle = btf_obstacle(),
                       .lockdown_obstacle = lockdown_obstacle()};
    if (facts.privilege_obstacle || facts.btf_obstacle || facts.lockdown_obstacle) return facts;
    // With the timer first, so that a machine on which everything works loads them once.
    facts.profile_failure = try_probes(settings, std::chrono::seconds(1), facts);
    if (facts.profile_failure) facts.probe_failure = try_probes(settings, {}, facts);
    facts.probes_attached = !facts.probe_failure;
    return facts;
}

}  // namespace rpcscope
