#include "source/live/proc_watch.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

// Less often where a look takes long.
constexpr Duration shortest_proc_interval = 500ms;
constexpr Duration longest_proc_interval = 5s;
// An event that is older than this when it is handed over could not be put in order.
constexpr Duration oldest_news = 50ms;

double processors_in_affinity(std::span<const std::uint32_t> pids) {
    cpu_set_t all{};
    for (const std::uint32_t pid : pids) {
        cpu_set_t own{};
        if (sched_getaffinity(static_cast<pid_t>(pid), sizeof own, &own) == 0) CPU_OR(&all, &all, &own);
    }
    return CPU_COUNT(&all) > 0 ? CPU_COUNT(&all) : std::thread::hardware_concurrency();
}

}  // namespace

ProcWatch::ProcWatch(Probes& probes)
    : sockets_(probes), quotas_(MountTable(procfs::read_file("/proc/self/mountinfo"))) {}

void ProcWatch::set_targets(std::vector<std::uint32_t> pids) {
    const std::lock_guard lock(targets_mutex_);
    pids_ = std::move(pids);
}

std::vector<std::uint32_t> ProcWatch::targets() const {
    const std::lock_guard lock(targets_mutex_);
    return pids_;
}

void ProcWatch::look_now(Time now, SocketWatch::Occasion occasion) {
    look(now, occasion);
}

void ProcWatch::start(int thrift) {
    thread_.emplace("rpcscope-proc", [this, thrift, is_first = true]() mutable -> Duration {
        if (std::exchange(is_first, false)) {
            // This work can wait, so it gives up the priority that it inherited.
            setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), 0));
            return shortest_proc_interval;
        }
        // Snapshots must not pile up while the thread that takes them is held up.
        if (!events_.empty()) return shortest_proc_interval;
        const Duration before = thread_processor_time();
        look(std::nullopt, SocketWatch::Occasion::routine);
        return std::clamp((thread_processor_time() - before) * thrift, shortest_proc_interval,
                          longest_proc_interval);
    });
}

std::vector<Event> ProcWatch::take_events() {
    if (thread_) thread_->check();
    return events_.take_all();
}

void ProcWatch::look(std::optional<Time> time, SocketWatch::Occasion occasion) {
    const std::lock_guard lock(look_mutex_);
    const Time began = time.value_or(monotonic_now());
    const std::vector<std::uint32_t> pids = targets();
    std::vector<Event> events = sockets_.look(pids, began, occasion);

    std::vector<QuotaWatch::Member> members;
    std::set<std::optional<std::uint64_t>> networks{std::nullopt};
    std::vector<std::uint32_t> one_in_each_network;
    for (const std::uint32_t pid : pids) {
        const std::string directory = procfs::process_directory(pid);
        members.push_back({pid, procfs::read_file(directory + "/cgroup")});
        if (networks.insert(procfs::inode_of(directory + "/ns/net")).second)
            one_in_each_network.push_back(pid);
    }
    for (CpuThrottled& throttled : quotas_.look(members, began)) events.emplace_back(std::move(throttled));
    processors_ = std::min(processors_in_affinity(pids), quotas_.processors());

    const Time seen_at = time.value_or(std::max(began, monotonic_now() - oldest_news));
    for (Event& event : events) {
        std::visit([&](auto& alternative) { alternative.time = seen_at; }, event);
        events_.post(std::move(event));
    }
    const std::lock_guard targets_lock(targets_mutex_);
    one_in_each_network_ = std::move(one_in_each_network);
}

std::uint64_t ProcWatch::packets_received() const {
    std::unique_lock lock(targets_mutex_);
    const std::vector<std::uint32_t> pids = one_in_each_network_;
    lock.unlock();
    std::uint64_t packets = 0;
    for (const std::uint32_t pid : pids) packets += procfs::packets_received(pid);
    return packets;
}

}  // namespace rpcscope::source
