#include "source/live/spare_probes.h"

#include <bpf/libbpf.h>

#include <algorithm>

#include "probes.skel.h"
#include "source/live/libbpf_errors.h"

namespace rpcscope::source {
namespace {

void share_maps(const probes_bpf& first, const probes_bpf& copy) {
    bpf_map* own = nullptr;
    const bpf_map* shared = nullptr;
    bpf_object__for_each_map(own, copy.obj) {
        shared = bpf_object__next_map(first.obj, shared);
        // The settings say which copy it is.
        if (own == copy.maps.rodata) continue;
        if (const int error = -bpf_map__reuse_fd(own, bpf_map__fd(shared))) fail_bpf("share a map", error);
    }
}

ProbeObject load_copy(const probes_bpf& first, std::uint32_t number) {
    ProbeObject copy = open_probes(true);
    copy->rodata->settings = first.rodata->settings;
    copy->rodata->settings.copy = number;
    share_maps(first, *copy);

    const auto& programs = copy->progs;
    const bool on_sockets = first.rodata->settings.hooks_sockets != 0;
    const bpf_program* worker = on_sockets ? programs.on_transfer : programs.on_exit_call;
    const bpf_program* witness = on_sockets ? programs.witness_transfer : programs.witness_exit_call;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, copy->obj) {
        bpf_program__set_autoload(program, program == worker || program == programs.on_destroy ||
                                               program == programs.on_task_exit ||
                                               (program == witness && number == SPARE_COPIES));
    }
    if (const int error = -bpf_object__load(copy->obj)) fail_bpf("load the spare BPF programs", error);
    return copy;
}

}  // namespace

SpareProbes::SpareProbes(const probes_bpf& first) {
    std::uint32_t number = 0;
    for (ProbeObject& copy : copies_) {
        copy = load_copy(first, ++number);
        lasting_links_.push_back(attach(copy->progs.on_destroy));
        lasting_links_.push_back(attach(copy->progs.on_task_exit));
    }
}

// The kernel runs a tracepoint's probes in the order in which they were attached.
void SpareProbes::attach_busy_probes(std::vector<ProbeLink>& links) const {
    for (const ProbeObject& copy : copies_)
        attach_to_transfers(copy->progs.on_transfer, copy->progs.on_exit_call, links);
    attach_to_transfers(copies_.back()->progs.witness_transfer, copies_.back()->progs.witness_exit_call,
                        links);
}

std::uint64_t SpareProbes::skipped_ends(const probes_bpf& first) const {
    std::uint64_t sockets = skips_of(first.progs.on_destroy);
    std::uint64_t tasks = skips_of(first.progs.on_task_exit);
    for (const ProbeObject& copy : copies_) {
        sockets = std::min(sockets, skips_of(copy->progs.on_destroy));
        tasks = std::min(tasks, skips_of(copy->progs.on_task_exit));
    }
    return sockets + tasks;
}

void attach_to_transfers(const bpf_program* on_sockets, const bpf_program* on_system_calls,
                         std::vector<ProbeLink>& links) {
    if (bpf_program__autoload(on_system_calls)) return links.push_back(attach(on_system_calls));
    for (const char* tracepoint : {"sock_recv_length", "sock_send_length"})
        links.push_back(attach(on_sockets, tracepoint));
}

}  // namespace rpcscope::source
