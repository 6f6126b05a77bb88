#include "source/live/kernel_features.h"

#include <absl/strings/match.h>
#include <bpf/btf.h>
#include <sys/utsname.h>

#include <memory>

#include "bpf/records.h"
#include "source/live/prerequisites.h"
#include "source/live/procfs.h"

namespace rpcscope::source {

KernelFeatures KernelFeatures::read() {
    const std::unique_ptr<btf, void (*)(btf*)> types(btf__parse(kernel_btf_path, nullptr), btf__free);
    const auto has = [&](const char* name, std::uint32_t kind) {
        return types && btf__find_by_name_kind(types.get(), name, kind) > 0;
    };
    KernelFeatures features;
    // Before splice_to_socket, in Linux 6.5, sendfile and splice passed the tracepoints by.
    features.has_socket_tracepoints =
        has("btf_trace_sock_recv_length", BTF_KIND_TYPEDEF) && has("splice_to_socket", BTF_KIND_FUNC);
    // Linux 7.0 protects tracepoints with SRCU in place of turning preemption off. Up to 6.12 it had both,
    // and lacked this function.
    if (has("tracepoint_srcu_srcu_data", BTF_KIND_VAR) && has("bpf_local_irq_save", BTF_KIND_FUNC)) {
        utsname machine{};
        uname(&machine);
        features.preempted_contexts =
            absl::StrContains(machine.version, "PREEMPT_RT") ? IN_SOFT_INTERRUPT : IN_TASK;
    }
    const std::string options = " " + procfs::read_file("/proc/cmdline");
    features.is_preemption_off =
        absl::StrContains(options, " preempt=none") || absl::StrContains(options, " preempt=voluntary");
    return features;
}

}  // namespace rpcscope::source
