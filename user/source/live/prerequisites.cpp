#include "source/live/prerequisites.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

// PROC_USER_INIT_INO, which is part of the kernel's interface.
constexpr std::uint64_t initial_user_namespace = 0xeffffffd;

}  // namespace

bool has_capability(int capability) {
    const std::string effective = procfs::status_field(procfs::read_file("/proc/self/status"), "CapEff");
    return (std::strtoull(effective.c_str(), nullptr, 16) >> capability & 1) != 0;
}

std::string lockdown_mode() {
    // "none [integrity] confidentiality"
    const std::string modes = procfs::read_file("/sys/kernel/security/lockdown");
    const std::size_t open = modes.find('[');
    if (open == std::string::npos) return {};
    return modes.substr(open + 1, modes.find(']', open) - open - 1);
}

std::optional<Failure> privilege_obstacle() {
    if (access("/proc/self/status", R_OK) != 0) {
        return Failure("/proc does not show this process",
                       "mount the /proc of the pid namespace that rpcscope runs in");
    }
    if (procfs::inode_of("/proc/self/ns/user").value_or(initial_user_namespace) != initial_user_namespace) {
        return Failure("not enough privileges to load BPF programs: this is a user namespace",
                       "run it as the machine's own root, outside a rootless container or PrivateUsers=");
    }
    const bool has_bpf = has_capability(CAP_BPF);
    const bool has_perfmon = has_capability(CAP_PERFMON);
    if (has_capability(CAP_SYS_ADMIN) || (has_bpf && has_perfmon)) return std::nullopt;
    const std::string missing = has_bpf ? "CAP_PERFMON" : has_perfmon ? "CAP_BPF" : "CAP_BPF and CAP_PERFMON";
    return Failure("not enough privileges to load BPF programs",
                   "run it as root (sudo), or give it " + missing);
}

std::optional<Failure> btf_obstacle() {
    if (access(kernel_btf_path, R_OK) == 0) return std::nullopt;
    return Failure(std::string("the kernel offers no BTF: ") + kernel_btf_path + " cannot be read",
                   "use a kernel built with CONFIG_DEBUG_INFO_BTF=y; in a container, mount the host's /sys");
}

// Some kernels still load the probes in this mode, and then fail each of their reads.
std::optional<Failure> lockdown_obstacle() {
    if (lockdown_mode() != "confidentiality") return std::nullopt;
    return Failure("kernel lockdown is in confidentiality mode, in which BPF cannot read kernel memory",
                   "boot with lockdown=integrity, which Secure Boot accepts");
}

// Among hundreds of busy server threads, a fair share of the processor is too little to keep up with them.
bool raise_priority() {
    constexpr int niceness = -15;
    return getpriority(PRIO_PROCESS, 0) <= niceness || setpriority(PRIO_PROCESS, 0, niceness) == 0;
}

void check_prerequisites() {
    for (const auto find_obstacle : {privilege_obstacle, btf_obstacle, lockdown_obstacle}) {
        if (const auto obstacle = find_obstacle()) throw Failure(*obstacle);
    }
}

}  // namespace rpcscope::source
