#pragma once

#include <cstdint>
#include <memory>

struct bpf_link;
struct bpf_program;
struct probes_bpf;  // NOLINT(readability-identifier-naming): bpftool names it.

// Ownership of libbpf's objects, and what every user of them needs.
namespace rpcscope::source {

struct BpfCloser {
    void operator()(probes_bpf* skeleton) const;
    void operator()(bpf_link* link) const;
};

using ProbeObject = std::unique_ptr<probes_bpf, BpfCloser>;
using ProbeLink = std::unique_ptr<bpf_link, BpfCloser>;

/// One of the two builds (see bpf/kernel.h), not yet loaded. Throws Failure.
ProbeObject open_probes(bool direct_reads);

/// Without a tracepoint, to the one that its section names. Throws Failure.
ProbeLink attach(const bpf_program* program, const char* tracepoint = nullptr);

/// How often the kernel did not run it, as it seemed to be running on that processor already.
std::uint64_t skips_of(const bpf_program* program);

}  // namespace rpcscope::source
