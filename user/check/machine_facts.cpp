#include "check/machine_facts.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "source/live/prerequisites.h"
#include "source/live/procfs.h"

namespace rpcscope::check {
namespace {

std::optional<Failure> attach_probes(source::ProbeSettings settings, bool profile, MachineFacts& facts) {
    settings.profile = profile;
    try {
        const source::ProbeTrial trial = try_probes(settings);
        facts.probes_read_directly = trial.reads_directly;
        facts.hooks = trial.hooks;
        return std::nullopt;
    } catch (const Failure& failure) {
        return failure;
    }
}

// Only tried, since the rest of the check has no claim to run ahead of the server.
bool may_raise_priority() {
    const int usual = getpriority(PRIO_PROCESS, 0);
    const bool raised = source::raise_priority();
    setpriority(PRIO_PROCESS, 0, usual);
    return raised;
}

}  // namespace

OptionalRights OptionalRights::of_this_process() {
    return {
        .ptrace = source::has_capability(CAP_SYS_PTRACE),
        .read_search =
            source::has_capability(CAP_DAC_READ_SEARCH) || source::has_capability(CAP_DAC_OVERRIDE),
        .map_files = source::has_capability(CAP_CHECKPOINT_RESTORE) || source::has_capability(CAP_SYS_ADMIN)};
}

MachineFacts read_machine(const source::ProbeSettings& settings) {
    utsname system{};
    uname(&system);
    MachineFacts facts{.kernel_release = system.release,
                       .lockdown_mode = source::lockdown_mode(),
                       .tracepoints = source::find_tracepoints(),
                       .rights = OptionalRights::of_this_process(),
                       .has_priority = may_raise_priority(),
                       .nfsd_threads = source::procfs::kernel_nfsd_threads(),
                       .privilege_obstacle = source::privilege_obstacle(),
                       .btf_obstacle = source::btf_obstacle(),
                       .lockdown_obstacle = source::lockdown_obstacle()};
    if (facts.privilege_obstacle || facts.btf_obstacle || facts.lockdown_obstacle) return facts;
    // With the timer first, so that a machine on which everything works loads them once.
    facts.profile_failure = attach_probes(settings, true, facts);
    if (facts.profile_failure) facts.probe_failure = attach_probes(settings, false, facts);
    facts.probes_attached = !facts.probe_failure;
    return facts;
}

}  // namespace rpcscope::check
