#include "source/live/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstring>

#include "base/failure.h"
#include "direct_probes.skel.h"
#include "events/tasks.h"
#include "probes.skel.h"
#include "source/live/perf_event.h"
#include "source/live/prerequisites.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

// PROC_PID_INIT_INO, which is part of the kernel's interface.
constexpr std::uint64_t initial_pid_namespace = 0xeffffffc;

std::string& libbpf_warnings() {
    static std::string warnings;
    return warnings;
}

int keep_warning(libbpf_print_level level, const char* format, va_list arguments) {
    char* text = nullptr;
    if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0) return 0;
    libbpf_warnings() += text;
    std::free(text);
    return 0;
}

[[noreturn]] void fail(const std::string& action, int error) {
    // A verifier's log ends with its reason.
    constexpr std::size_t most_shown = 2000;
    const std::string& warnings = libbpf_warnings();
    std::string details = warnings.substr(warnings.size() - std::min(warnings.size(), most_shown));
    if (details.ends_with('\n')) details.pop_back();
    const std::string cause = fmt::format("cannot {}: {}", action, std::strerror(error));
    if (error == EPERM) {
        throw Failure(cause,
                      "run it as root, outside a user namespace; kernel lockdown, a seccomp filter or, on "
                      "Linux 5.10 without CAP_SYS_RESOURCE, a low 'ulimit -l' can also forbid BPF");
    }
    if (error == ENOMEM) throw Failure(cause, "try a smaller --buffer-size or --max-connections");
    throw Failure(details.empty() ? cause : cause + "\n" + details,
                  "rpcscope needs Linux 5.10 or later with CONFIG_BPF_EVENTS and CONFIG_FTRACE_SYSCALLS; if "
                  "this is one, please report the text above with the output of uname -a");
}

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
static_assert(offsetof(Variables, counters) == offsetof(DirectVariables, counters) &&
              offsetof(Variables, pid_sieve) == offsetof(DirectVariables, pid_sieve) &&
              offsetof(Variables, saved_registers_offset) ==
                  offsetof(DirectVariables, saved_registers_offset));

int handle_record(void* context, void* data, std::size_t size) {
    const auto& handler = *static_cast<Probes::RecordHandler*>(context);
    return handler({static_cast<const std::uint8_t*>(data), size}) ? 0 : -ECANCELED;
}

}  // namespace

void Probes::Closer::operator()(probes_bpf* skeleton) const {
    probes_bpf__destroy(skeleton);
}

void Probes::Closer::operator()(ring_buffer* ring) const {
    ring_buffer__free(ring);
}

void Probes::Closer::operator()(bpf_link* link) const {
    bpf_link__destroy(link);
}

int Probes::load(const ProbeSettings& settings, bool direct_reads) {
    libbpf_warnings().clear();
    skeleton_.reset(open_build(direct_reads));
    if (!skeleton_) fail("open the BPF programs", errno);

    const std::uint64_t pid_namespace = procfs::inode_of("/proc/self/ns/pid").value_or(initial_pid_namespace);
    skeleton_->rodata->settings.pid_namespace = pid_namespace == initial_pid_namespace ? 0 : pid_namespace;
    skeleton_->rodata->settings.tracer_pid = getpid();
    skeleton_->rodata->settings.min_wait_ns = settings.min_wait.count();
    skeleton_->rodata->settings.profiles = settings.profile ? 1 : 0;
    bpf_map__set_max_entries(skeleton_->maps.ring,
                             std::max<std::size_t>(settings.buffer_bytes, getpagesize()));
    // An LRU map evicts early, because each processor holds back free entries of its own.
    constexpr std::uint32_t held_per_processor = 128;
    bpf_map__set_max_entries(skeleton_->maps.connections,
                             settings.max_connections + held_per_processor * libbpf_num_possible_cpus());

    return -probes_bpf__load(skeleton_.get());
}

Probes::Probes(const ProbeSettings& settings, RecordHandler handler) : handler_(std::move(handler)) {
    check_prerequisites();
    libbpf_set_print(keep_warning);
    // Asking the kernel is the only sure test, since distributions backport features.
    reads_directly_ = load(settings, true) == 0;
    if (const int error = reads_directly_ ? 0 : load(settings, false)) fail("load the BPF programs", error);
    ring_.reset(ring_buffer__new(bpf_map__fd(skeleton_->maps.ring), handle_record, &handler_, nullptr));
    if (!ring_) fail("map the ring buffer", errno);
    if (const int error = probes_bpf__attach(skeleton_.get())) fail("attach the BPF programs", -error);

    // Any system call of ours shows the probes where a task's registers are saved.
    getppid();
    if (skeleton_->bss->saved_registers_offset == 0) {
        throw Failure("the probes do not see this process's system calls",
                      "check that /proc belongs to the pid namespace that rpcscope runs in");
    }
    // Without the timer, a trace lacks only the function of a thread that keeps running.
    if (const int error = start_sampling(); error != 0 && settings.profile) {
        throw Failure(fmt::format("cannot start the timer for --profile: {}", std::strerror(error)),
                      "run it as root; kernel.perf_event_paranoid above 2 shuts out CAP_PERFMON");
    }
}

Probes::~Probes() = default;

std::vector<std::string> Probes::tracepoints() {
    constexpr std::string_view prefix = "tp_btf/";
    const std::unique_ptr<probes_bpf, Closer> probes(probes_bpf__open());
    if (!probes) fail("open the BPF programs", errno);
    std::vector<std::string> names;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, probes->obj) {
        const std::string section = bpf_program__section_name(program);
        if (section.starts_with(prefix)) names.push_back(section.substr(prefix.size()));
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
        samplers_.emplace_back(bpf_program__attach_perf_event(skeleton_->progs.on_sample, event));
        if (!samplers_.back()) return errno;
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
    skeleton_->bss->pid_sieve[pid % PID_SIEVE_SIZE] = 1;
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.targets), &pid, &kind, BPF_ANY) != 0) {
        throw Failure(fmt::format("cannot trace process {}: {}", pid, std::strerror(errno)),
                      fmt::format("one trace covers at most {} processes",
                                  bpf_map__max_entries(skeleton_->maps.targets)));
    }
}

void Probes::remove_target(std::uint32_t pid) {
    bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.targets), &pid);
    std::vector<std::uint32_t> adopted;
    walk<std::uint32_t, thread>(skeleton_->maps.threads, [&](std::uint32_t key, const thread& state) {
        if (state.pid == pid) adopted.push_back(key);
    });
    for (const std::uint32_t key : adopted) bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.threads), &key);
}

void Probes::watch_port(const WatchedPort& port) {
    // If the map is full, this port's calls count under calls_without_arrival.
    bpf_map_update_elem(bpf_map__fd(skeleton_->maps.ports), &port.key, port.address.bytes.data(), BPF_ANY);
}

void Probes::unwatch_port(const port_key& key) {
    bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.ports), &key);
}

bool Probes::drain() {
    return ring_buffer__consume(ring_.get()) >= 0;
}

std::uint64_t Probes::counter(probe_counter which) const {
    return __atomic_load_n(&skeleton_->bss->counters[which], __ATOMIC_RELAXED);
}

std::uint64_t Probes::skipped_runs() const {
    // Only this one can lose a message. A skipped scheduler probe shows as a missed switch.
    bpf_prog_info info{};
    std::uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(bpf_program__fd(skeleton_->progs.on_exit_call), &info, &size) != 0) return 0;
    return info.recursion_misses;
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

}  // namespace rpcscope::source
