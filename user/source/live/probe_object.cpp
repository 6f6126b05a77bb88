#include "source/live/probe_object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <cerrno>

#include "bpf/records.h"
#include "direct_probes.skel.h"
#include "probes.skel.h"
#include "source/live/libbpf_errors.h"

namespace rpcscope::source {
namespace {

// The two builds have the same maps, programs and variables, so one skeleton serves for both.
probes_bpf* open_build(bool direct_reads) {
    if (!direct_reads) return probes_bpf__open();
    auto* probes = static_cast<probes_bpf*>(std::calloc(1, sizeof(probes_bpf)));
    if (probes != nullptr && probes_bpf__create_skeleton(probes) == 0) {
        probes->skeleton->data = direct_probes_bpf__elf_bytes(&probes->skeleton->data_sz);
        if (bpf_object__open_skeleton(probes->skeleton, nullptr) == 0) return probes;
    }
    probes_bpf__destroy(probes);
    return nullptr;
}

using Variables = probes_bpf::probes_bpf__bss;
using DirectVariables = direct_probes_bpf::direct_probes_bpf__bss;
static_assert(offsetof(Variables, shared) == offsetof(DirectVariables, shared));

}  // namespace

void BpfCloser::operator()(probes_bpf* skeleton) const {
    probes_bpf__destroy(skeleton);
}

void BpfCloser::operator()(bpf_link* link) const {
    bpf_link__destroy(link);
}

ProbeObject open_probes(bool direct_reads) {
    ProbeObject probes(open_build(direct_reads));
    if (!probes) fail_bpf("open the BPF programs", errno);
    return probes;
}

ProbeLink attach(const bpf_program* program, const char* tracepoint) {
    ProbeLink link(tracepoint != nullptr ? bpf_program__attach_raw_tracepoint(program, tracepoint)
                                         : bpf_program__attach(program));
    if (!link) fail_bpf("attach the BPF programs", errno);
    return link;
}

// Linux 5.10 neither skips a probe nor has this count.
std::uint64_t skips_of(const bpf_program* program) {
    bpf_prog_info info{};
    std::uint32_t size = sizeof info;
    const bool is_known =
        bpf_program__autoload(program) && bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0;
    return is_known ? info.recursion_misses : 0;
}

}  // namespace rpcscope::source
