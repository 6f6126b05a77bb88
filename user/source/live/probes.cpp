#include "source/live/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <map>

#include "base/failure.h"
#include "events/tasks.h"
#include "probes.skel.h"
#include "source/live/clock.h"
#include "source/live/kernel_features.h"
#include "source/live/libbpf_errors.h"
#include "source/live/perf_event.h"
#include "source/live/prerequisites.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

// PROC_PID_INIT_INO, which is part of the kernel's interface.
constexpr std::uint64_t initial_pid_namespace = 0xeffffffc;

// The probes change a map meanwhile, and a deleted key restarts the walk, so the steps are bounded.
template <typename Key, typename Value, typename Visitor>
void walk(const bpf_map* map, Visitor visit) {
    const int descriptor = bpf_map__fd(map);
    Key key{};
    Value value{};
    const Key* previous = nullptr;
    for (std::uint32_t step = 0;
         step < 2 * bpf_map__max_entries(map) && bpf_map_get_next_key(descriptor, previous, &key) == 0;
         ++step) {
        previous = &key;
        if (bpf_map_lookup_elem(descriptor, &key, &value) == 0) visit(key, value);
    }
}

/// A null `value` removes it.
bool set_entry(const bpf_map* map, const void* key, const void* value) {
    const int descriptor = bpf_map__fd(map);
    return (value != nullptr ? bpf_map_update_elem(descriptor, key, value, BPF_ANY)
                             : bpf_map_delete_elem(descriptor, key)) == 0;
}

constexpr std::size_t journals_bytes = sizeof(journal) * MOST_JOURNALS;

std::uint32_t processors_per_ring(const ProbeSettings& settings) {
    return std::max<std::uint32_t>(settings.processors_per_ring,
                                   (libbpf_num_possible_cpus() - 1) / MOST_RINGS + 1);
}

}  // namespace

void Probes::Unmapper::operator()(journal* journals) const {
    munmap(journals, journals_bytes);
}

int Probes::load(const ProbeSettings& settings, bool direct_reads) {
    collect_libbpf_warnings();
    skeleton_ = open_probes(direct_reads);

    const std::uint64_t pid_namespace = procfs::inode_of("/proc/self/ns/pid").value_or(initial_pid_namespace);
    skeleton_->rodata->settings.pid_namespace = pid_namespace == initial_pid_namespace ? 0 : pid_namespace;
    skeleton_->rodata->settings.tracer_pid = getpid();
    skeleton_->rodata->settings.min_wait_ns = settings.min_wait.count();
    skeleton_->rodata->settings.profiles = settings.profile ? 1 : 0;
    skeleton_->rodata->settings.processors_per_ring = processors_per_ring(settings);
    skeleton_->rodata->settings.meters = settings.meters ? 1 : 0;
    const bool on_sockets = hooks_ == Hooks::sockets;
    skeleton_->rodata->settings.hooks_sockets = on_sockets ? 1 : 0;
    const auto& programs = skeleton_->progs;
    for (bpf_program* program : {programs.on_transfer, programs.on_queued})
        bpf_program__set_autoload(program, on_sockets);
    for (bpf_program* program : {programs.on_enter, programs.on_exit_call})
        bpf_program__set_autoload(program, !on_sockets);
    skeleton_->rodata->settings.preempted_contexts = preempted_contexts_;
    for (bpf_program* program : {programs.witness_transfer, programs.witness_exit_call})
        bpf_program__set_autoload(program, false);
    bpf_program__set_autoload(programs.on_dispatch, settings.allows_uprobes);
    // An LRU map evicts early, because each processor holds back free entries of its own.
    constexpr std::uint32_t held_per_processor = 128;
    bpf_map__set_max_entries(skeleton_->maps.connections,
                             settings.max_connections + held_per_processor * libbpf_num_possible_cpus());

    return -probes_bpf__load(skeleton_.get());
}

void Probes::make_rings(const ProbeSettings& settings) {
    const std::uint32_t count = (libbpf_num_possible_cpus() - 1) / processors_per_ring(settings) + 1;
    const std::size_t bytes =
        std::max<std::size_t>(std::bit_floor(settings.buffer_bytes / count), getpagesize());
    for (std::uint32_t group = 0; group < count; ++group) {
        const int ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ring", 0, 0, bytes, nullptr);
        if (ring < 0) fail_bpf("make a ring buffer", errno);
        rings_.emplace_back(ring);
        if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.rings), &group, &ring, BPF_ANY) != 0)
            fail_bpf("hand a ring buffer to the probes", errno);
    }
}

void Probes::map_journals() {
    void* memory =
        mmap(nullptr, journals_bytes, PROT_READ, MAP_SHARED, bpf_map__fd(skeleton_->maps.journals), 0);
    if (memory == MAP_FAILED) fail_bpf("map the threads' journals", errno);
    journals_.reset(static_cast<journal*>(memory));
    for (std::uint32_t slot = MOST_JOURNALS; slot-- > 0;)
        bpf_map_update_elem(bpf_map__fd(skeleton_->maps.free_journals), nullptr, &slot, BPF_ANY);
}

void Probes::attach_lasting_probes() {
    const auto& programs = skeleton_->progs;
    for (const bpf_program* program :
         {programs.on_retransmit, programs.on_state, programs.on_destroy, programs.on_rename,
          programs.on_fork, programs.on_exec, programs.on_task_exit})
        lasting_links_.push_back(attach(program));
}

void Probes::attach_busy_probes() {
    // A thread's state has gone stale, and names a socket that may since have been freed.
    __atomic_fetch_add(&skeleton_->bss->shared.attachment, 1, __ATOMIC_SEQ_CST);
    const auto& programs = skeleton_->progs;
    for (const bpf_program* program : {programs.on_segment, programs.on_packet, programs.on_waking,
                                       programs.on_switch, programs.on_queued}) {
        if (bpf_program__autoload(program)) busy_links_.push_back(attach(program));
    }
    attach_to_transfers(programs.on_transfer, programs.on_exit_call, busy_links_);
    if (spares_) spares_->attach_busy_probes(busy_links_);
    if (hooks_ == Hooks::system_calls) busy_links_.push_back(attach(programs.on_enter));
    // It has gone stale again while some of them were missing.
    __atomic_fetch_add(&skeleton_->bss->shared.attachment, 1, __ATOMIC_SEQ_CST);
}

void Probes::add_spares_after_skip() {
    if (spares_ || preempted_contexts_ == 0 || skips_without_spares_ == 0) return;
    spares_.emplace(*skeleton_);
    spares_->attach_busy_probes(busy_links_);
    has_spares_ = true;
}

ProbeLink Probes::attach_unsealing_probe() const {
    return ProbeLink(bpf_program__attach_raw_tracepoint(skeleton_->progs.on_sealed_enter, "sys_enter"));
}

// libbpf would fall back on tracefs, where a uprobe outlives a tracer that is killed.
ProbeLink Probes::attach_uprobe(std::uint32_t pid, const std::string& path, std::uint64_t offset) const {
    const std::string type = procfs::read_file("/sys/bus/event_source/devices/uprobe/type");
    perf_event_attr uprobe{};
    if (std::from_chars(type.data(), type.data() + type.size(), uprobe.type).ec != std::errc{}) {
        errno = ENODEV;
        return nullptr;
    }
    uprobe.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
    uprobe.probe_offset = offset;
    const int event = open_perf_event(uprobe, static_cast<pid_t>(pid), -1);
    if (event < 0) return nullptr;
    // The link takes over the descriptor.
    ProbeLink link(bpf_program__attach_perf_event(skeleton_->progs.on_dispatch, event));
    if (!link) close(event);
    return link;
}

bool Probes::describe_dispatchers(std::uint32_t pid, const dispatcher_sites* sites) {
    return set_entry(skeleton_->maps.dispatchers, &pid, sites);
}

std::optional<Time> Probes::latest_sealed_request() const {
    return probe_time_if_known(__atomic_load_n(&skeleton_->bss->shared.sealed_request_at, __ATOMIC_RELAXED));
}

// Any send of ours shows either set of hooks where a task's registers are saved.
void Probes::check_that_they_run() const {
    std::array<int, 2> pair{};
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair.data()) != 0)
        fail_bpf("make a pair of sockets", errno);
    const OpenFile sender(pair[0]);
    const OpenFile receiver(pair[1]);
    write_all(sender.descriptor(), "?");
    if (skeleton_->bss->shared.saved_registers_offset != 0) return;
    throw Failure("the probes do not see this process's system calls",
                  "check that /proc belongs to the pid namespace that rpcscope runs in");
}

Probes::Probes(const ProbeSettings& settings) {
    check_prerequisites();
    collect_libbpf_warnings();
    const KernelFeatures kernel = KernelFeatures::read();
    if (settings.hooks != Hooks::system_calls && kernel.has_socket_tracepoints) hooks_ = Hooks::sockets;
    preempted_contexts_ = kernel.preempted_contexts;
    // Asking the kernel is the only sure test, since distributions backport features.
    reads_directly_ = load(settings, true) == 0;
    if (!reads_directly_ && std::exchange(preempted_contexts_, 0) != 0)
        reads_directly_ = load(settings, true) == 0;
    if (!reads_directly_ && std::exchange(hooks_, Hooks::system_calls) == Hooks::sockets && !settings.hooks)
        reads_directly_ = load(settings, true) == 0;
    if (settings.hooks.value_or(hooks_) != hooks_) {
        const std::string details = latest_libbpf_warnings();
        throw Failure("this kernel cannot run the hooks on sockets" + (details.empty() ? "" : "\n" + details),
                      "they need Linux 6.5 or later; leave --hooks out, or unset RPCSCOPE_HOOKS");
    }
    if (const int error = reads_directly_ ? 0 : load(settings, false))
        fail_bpf("load the BPF programs", error);
    make_rings(settings);
    map_journals();
    attach_lasting_probes();
    has_spares_ = preempted_contexts_ != 0 && !kernel.is_preemption_off;
    if (has_spares_) spares_.emplace(*skeleton_);
    attach_busy_probes();
    check_that_they_run();
    // Without the timer, a trace lacks only the function of a thread that keeps running.
    if (const int error = start_sampling(); error != 0 && settings.profile) {
        throw Failure(fmt::format("cannot start the timer for --profile: {}", std::strerror(error)),
                      "run it as root; kernel.perf_event_paranoid above 2 shuts out CAP_PERFMON");
    }
}

Probes::~Probes() = default;

std::vector<std::string> Probes::tracepoints() {
    constexpr std::string_view prefix = "tp_btf/";
    const ProbeObject probes = open_probes(false);
    std::vector<std::string> names;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, probes->obj) {
        const std::string section = bpf_program__section_name(program);
        const bool is_witness = std::string_view(bpf_program__name(program)).starts_with("witness");
        if (!is_witness && section.starts_with(prefix)) names.push_back(section.substr(prefix.size()));
    }
    return names;
}

int Probes::start_sampling() {
    perf_event_attr timer{};
    timer.type = PERF_TYPE_SOFTWARE;
    timer.config = PERF_COUNT_SW_CPU_CLOCK;
    timer.sample_period = sample_period.count();
    for (int processor = 0; processor < libbpf_num_possible_cpus(); ++processor) {
        const int event = open_perf_event(timer, -1, processor);
        if (event < 0 && errno == ENODEV) continue;  // It is offline.
        if (event < 0) return errno;
        // The link takes over the descriptor.
        lasting_links_.emplace_back(bpf_program__attach_perf_event(skeleton_->progs.on_sample, event));
        if (!lasting_links_.back()) return errno;
    }
    return 0;
}

void Probes::follow_name(const std::string& name) {
    process_name key{};
    name.copy(key.text, sizeof key.text - 1);
    const std::uint8_t nothing = 0;
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.names), &key, &nothing, BPF_ANY) != 0) {
        throw Failure(
            fmt::format("cannot follow the name \"{}\": {}", name, std::strerror(errno)),
            fmt::format("one trace covers at most {} names", bpf_map__max_entries(skeleton_->maps.names)));
    }
}

void Probes::add_target(std::uint32_t pid, const target& kind) {
    skeleton_->bss->shared.pid_sieve[pid % PID_SIEVE_SIZE] = 1;
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.targets), &pid, &kind, BPF_ANY) != 0) {
        throw Failure(fmt::format("cannot trace process {}: {}", pid, std::strerror(errno)),
                      fmt::format("one trace covers at most {} processes",
                                  bpf_map__max_entries(skeleton_->maps.targets)));
    }
}

void Probes::remove_target(std::uint32_t pid) {
    bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.targets), &pid);
    bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.sealed_queues), &pid);
    std::map<std::uint32_t, std::uint32_t> journals;
    walk<std::uint32_t, thread>(skeleton_->maps.threads, [&](std::uint32_t key, const thread& state) {
        if (state.pid == pid) journals[key] = state.journal;
    });
    for (const auto& [key, slot] : journals) {
        if (bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.threads), &key) == 0 && slot < MOST_JOURNALS)
            bpf_map_update_elem(bpf_map__fd(skeleton_->maps.free_journals), nullptr, &slot, BPF_ANY);
    }
}

void Probes::watch_port(const WatchedPort& port) {
    // If the map is full, this port's calls count under calls_without_arrival.
    bpf_map_update_elem(bpf_map__fd(skeleton_->maps.ports), &port.key, port.address.bytes.data(), BPF_ANY);
}

void Probes::unwatch_port(const port_key& key) {
    bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.ports), &key);
}

bool Probes::describe_place(const place_key& key, const place_value* place) {
    return set_entry(skeleton_->maps.places, &key, place);
}

std::optional<Time> Probes::window_closed_at() const {
    return probe_time_if_known(__atomic_load_n(&skeleton_->bss->shared.window_closed_at, __ATOMIC_ACQUIRE));
}

void Probes::close_window(Time time) {
    __u64 open = 0;
    __atomic_compare_exchange_n(&skeleton_->bss->shared.window_closed_at, &open, probe_nanoseconds(time),
                                false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void Probes::open_window() {
    __atomic_store_n(&skeleton_->bss->shared.window_closed_at, 0, __ATOMIC_SEQ_CST);
}

const journal* Probes::journal_in(std::uint32_t slot) const {
    const bool is_used =
        __atomic_load_n(&skeleton_->bss->shared.is_journal_used[slot], __ATOMIC_RELAXED) != 0;
    return is_used ? journals_.get() + slot : nullptr;
}

meter Probes::read_meter() const {
    const std::uint32_t zero = 0;
    std::vector<meter> each(libbpf_num_possible_cpus());
    bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.meters), &zero, each.data());
    meter all{};
    for (const meter& one : each) {
        all.untraced_calls += one.untraced_calls;
        all.traced_calls += one.traced_calls;
        all.runs += one.runs;
        all.timed_ns += one.timed_ns;
        all.breakpoints += one.breakpoints;
        all.spare_runs += one.spare_runs;
    }
    return all;
}

std::uint64_t Probes::counter(probe_counter which) const {
    return __atomic_load_n(&skeleton_->bss->shared.counters[which], __ATOMIC_RELAXED);
}

std::uint64_t Probes::count_skipped_transfers() {
    const auto& programs = skeleton_->progs;
    if (!has_spares_)
        skips_without_spares_ = skips_of(programs.on_transfer) + skips_of(programs.on_exit_call);
    return skips_without_spares_ + counter(COUNTER_SKIPPED_TRANSFERS);
}

std::uint64_t Probes::other_skips() const {
    const auto& programs = skeleton_->progs;
    std::uint64_t skips = 0;
    for (const bpf_program* program :
         {programs.on_segment, programs.on_packet, programs.on_queued, programs.on_retransmit,
          programs.on_state, programs.on_switch, programs.on_waking, programs.on_sample, programs.on_enter,
          programs.on_rename, programs.on_fork, programs.on_exec, programs.on_sealed_enter,
          programs.on_dispatch})
        skips += skips_of(program);
    return skips + (has_spares_ ? spares_->skipped_ends(*skeleton_)
                                : skips_of(programs.on_destroy) + skips_of(programs.on_task_exit));
}

bool Probes::has_target(std::uint32_t pid) const {
    target kind{};
    return bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.targets), &pid, &kind) == 0;
}

std::vector<std::uint32_t> Probes::targets() const {
    std::vector<std::uint32_t> pids;
    walk<std::uint32_t, target>(skeleton_->maps.targets, [&](auto pid, const auto&) { pids.push_back(pid); });
    return pids;
}

std::vector<port_key> Probes::watched_ports() const {
    std::vector<port_key> keys;
    walk<port_key, port_value>(skeleton_->maps.ports,
                               [&](const auto& key, const auto&) { keys.push_back(key); });
    return keys;
}

std::vector<thread> Probes::threads() const {
    std::vector<thread> threads;
    walk<std::uint32_t, thread>(skeleton_->maps.threads,
                                [&](auto, const auto& value) { threads.push_back(value); });
    return threads;
}

std::vector<socket_summary> Probes::sockets() const {
    std::vector<socket_summary> sockets;
    walk<std::uint64_t, connection>(skeleton_->maps.connections,
                                    [&](auto, const auto& value) { sockets.push_back(value.summary); });
    return sockets;
}

std::optional<connection> Probes::find_connection(std::uint64_t kernel_socket) const {
    connection found{};
    if (bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.connections), &kernel_socket, &found) != 0)
        return std::nullopt;
    return found;
}

std::vector<segment_record> Probes::find_neglected_input() {
    constexpr int most_at_once = 512;
    std::vector<segment_record> found;
    std::optional<std::uint64_t>& last = last_watched_connection_;
    for (int turn = 0; turn < most_at_once; ++turn) {
        std::uint64_t key = 0;
        const bool has_next = bpf_map_get_next_key(bpf_map__fd(skeleton_->maps.connections),
                                                   last ? &*last : nullptr, &key) == 0;
        last = has_next ? std::optional(key) : std::nullopt;
        if (!has_next) break;
        bpf_test_run_opts run{.sz = sizeof run, .ctx_in = &key, .ctx_size_in = sizeof key};
        if (bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.is_neglected), &run) != 0 ||
            run.retval == 0)
            continue;
        if (const std::optional<connection> state = find_connection(key)) {
            const kept_segment& input = state->watched_input;
            found.push_back({{.time = input.time}, key, input.first_sequence, input.end_sequence});
        }
    }
    return found;
}

}  // namespace rpcscope::source
