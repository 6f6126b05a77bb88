#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "bpf/records.h"
#include "events/address.h"
#include "source/live/probe_trial.h"

struct bpf_link;
struct probes_bpf;  // NOLINT(readability-identifier-naming): bpftool names it.
struct ring_buffer;

namespace rpcscope::source {

struct WatchedPort {
    port_key key{};
    Address address;  ///< All zeros for any.
};

/// The BPF programs and their maps. Nothing is pinned, so all of it goes when the process does.
class Probes {
  public:
    /// Returns false to end a drain early.
    using RecordHandler = std::function<bool(std::span<const std::uint8_t>)>;

    /// Loads and attaches them, with no target yet. Throws Failure with the cause.
    Probes(const ProbeSettings& settings, RecordHandler handler);
    ~Probes();
    Probes(const Probes&) = delete;
    Probes& operator=(const Probes&) = delete;

    [[nodiscard]] static std::vector<std::string> tracepoints();

    void add_target(std::uint32_t pid, const target& kind);
    /// Makes a target of every process that takes this name from now on.
    void follow_name(const std::string& name);
    void remove_target(std::uint32_t pid);
    void watch_port(const WatchedPort& port);
    void unwatch_port(const port_key& key);

    /// Hands the records in the ring buffer to the handler. False if the handler stopped it.
    bool drain();

    /// True if the kernel took the faster of the two builds (see bpf/kernel.h).
    [[nodiscard]] bool reads_directly() const { return reads_directly_; }
    [[nodiscard]] std::uint64_t counter(probe_counter which) const;
    /// How often the kernel did not run a probe because it was already running on that processor.
    [[nodiscard]] std::uint64_t skipped_runs() const;
    [[nodiscard]] bool has_target(std::uint32_t pid) const;
    [[nodiscard]] std::vector<std::uint32_t> targets() const;
    [[nodiscard]] std::vector<port_key> watched_ports() const;
    [[nodiscard]] std::vector<thread> threads() const;
    [[nodiscard]] std::vector<socket_summary> sockets() const;

  private:
    struct Closer {
        void operator()(probes_bpf* skeleton) const;
        void operator()(ring_buffer* ring) const;
        void operator()(bpf_link* link) const;
    };

    /// Returns an errno value.
    int load(const ProbeSettings& settings, bool direct_reads);
    /// Returns an errno value.
    int start_sampling();

    RecordHandler handler_;
    bool reads_directly_ = false;
    std::unique_ptr<probes_bpf, Closer> skeleton_;
    std::unique_ptr<ring_buffer, Closer> ring_;
    std::vector<std::unique_ptr<bpf_link, Closer>> samplers_;
};

}  // namespace rpcscope::source
