#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/open_file.h"
#include "base/time.h"
#include "bpf/records.h"
#include "events/address.h"
#include "source/live/probe_trial.h"
#include "source/live/spare_probes.h"

namespace rpcscope::source {

struct WatchedPort {
    port_key key{};
    Address address;  ///< All zeros for any.
};

/// The BPF programs and their maps. Nothing is pinned, so all of it goes when the process does.
/// Any thread may use it, but only one may attach, detach and look for neglected input.
class Probes {
  public:
    /// Loads and attaches them, with no target yet. Throws Failure with the cause.
    explicit Probes(const ProbeSettings& settings);
    ~Probes();
    Probes(const Probes&) = delete;
    Probes& operator=(const Probes&) = delete;

    /// Those that every kernel must have.
    [[nodiscard]] static std::vector<std::string> tracepoints();

    void add_target(std::uint32_t pid, const target& kind);
    /// Makes a target of every process that takes this name from now on.
    void follow_name(const std::string& name);
    void remove_target(std::uint32_t pid);
    void watch_port(const WatchedPort& port);
    void unwatch_port(const port_key& key);
    /// A null `place` removes it. False if the map is full.
    bool describe_place(const place_key& key, const place_value* place);

    /// The probes that run for each call. The others follow the lives of tasks and sockets, and stay.
    void attach_busy_probes();
    void detach_busy_probes() { busy_links_.clear(); }
    /// For a kernel that turns out to preempt probes after all. The busy ones must be attached.
    void add_spares_after_skip();

    /// The probes for encrypted Rx calls. Any thread may attach these. Null with errno set if that fails.
    [[nodiscard]] ProbeLink attach_unsealing_probe() const;
    /// Needs `allows_uprobes`. The breakpoint is in that process alone, and goes with the link.
    [[nodiscard]] ProbeLink attach_uprobe(std::uint32_t pid, const std::string& path,
                                          std::uint64_t offset) const;
    /// A null `sites` removes them. False if the map is full.
    bool describe_dispatchers(std::uint32_t pid, const dispatcher_sites* sites);
    [[nodiscard]] std::optional<Time> latest_sealed_request() const;

    /// Since when nothing is recorded.
    [[nodiscard]] std::optional<Time> window_closed_at() const;
    void close_window(Time time);
    void open_window();

    [[nodiscard]] const std::vector<OpenFile>& rings() const { return rings_; }
    /// Null for a slot that no thread has had. The probes change it meanwhile.
    [[nodiscard]] const journal* journal_in(std::uint32_t slot) const;

    /// True if the kernel took the faster of the two builds (see bpf/kernel.h).
    [[nodiscard]] bool reads_directly() const { return reads_directly_; }
    [[nodiscard]] Hooks hooks() const { return hooks_; }
    [[nodiscard]] std::uint64_t counter(probe_counter which) const;
    /// Added up over the processors.
    [[nodiscard]] meter read_meter() const;
    /// The reads and writes that no probe saw. Without spares, those of any process. For one thread only.
    std::uint64_t count_skipped_transfers();
    /// How often the kernel skipped another probe, for any process, with no spare to stand in.
    [[nodiscard]] std::uint64_t other_skips() const;
    [[nodiscard]] bool has_target(std::uint32_t pid) const;
    [[nodiscard]] std::vector<std::uint32_t> targets() const;
    [[nodiscard]] std::vector<port_key> watched_ports() const;
    [[nodiscard]] std::vector<thread> threads() const;
    [[nodiscard]] std::vector<socket_summary> sockets() const;
    [[nodiscard]] std::optional<connection> find_connection(std::uint64_t kernel_socket) const;
    /// Looks at the next few hundred connections, also while the busy probes are detached. Gives the input
    /// that has not been touched since an earlier look, with that look's time.
    std::vector<segment_record> find_neglected_input();

  private:
    struct Unmapper {
        void operator()(journal* journals) const;
    };

    /// Returns an errno value.
    int load(const ProbeSettings& settings, bool direct_reads);
    void make_rings(const ProbeSettings& settings);
    void map_journals();
    void attach_lasting_probes();
    void check_that_they_run() const;
    /// Returns an errno value.
    int start_sampling();

    bool reads_directly_ = false;
    Hooks hooks_ = Hooks::system_calls;
    std::uint32_t preempted_contexts_ = 0;
    std::atomic<bool> has_spares_ = false;  ///< Tells other threads that `spares_` is ready.
    std::atomic<std::uint64_t> skips_without_spares_ = 0;
    ProbeObject skeleton_;
    std::optional<SpareProbes> spares_;
    std::vector<OpenFile> rings_;
    std::unique_ptr<journal, Unmapper> journals_;
    std::vector<ProbeLink> lasting_links_;
    std::vector<ProbeLink> busy_links_;
    std::optional<std::uint64_t> last_watched_connection_;
};

}  // namespace rpcscope::source
