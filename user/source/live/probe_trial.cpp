#include "source/live/probe_trial.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "source/live/prerequisites.h"
#include "source/live/probes.h"

namespace rpcscope::source {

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

ProbeTrial try_probes(const ProbeSettings& settings) {
    const Probes probes(settings);
    return {probes.reads_directly(), probes.hooks()};
}

}  // namespace rpcscope::source
