#include "source/live/thread_snapshot.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

bool read_memory(std::uint32_t pid, std::uint64_t address, void* into, std::size_t length) {
    const iovec local{into, length};
    const iovec remote{reinterpret_cast<void*>(address), length};  // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(static_cast<pid_t>(pid), &local, 1, &remote, 1, 0) ==
           static_cast<ssize_t>(length);
}

/// Returns how much of `memory` could be filled.
std::size_t read_stack(const stack_record& record, std::span<std::uint8_t> memory) {
    const auto page = static_cast<std::uint64_t>(getpagesize());
    std::size_t filled = 0;
    while (filled < memory.size()) {
        const std::uint64_t address = record.sp + filled;
        const auto length = std::min<std::uint64_t>(memory.size() - filled, page - address % page);
        if (!read_memory(record.header.pid, address, &memory[filled], length)) break;
        filled += length;
    }
    return filled;
}

void read_futex(stack_record& record, std::span<const std::uint64_t> arguments) {
    record.futex.address = arguments[0];
    record.futex.operation = arguments[1] & FUTEX_CMD_MASK;
    record.futex.expected = arguments[2];
    std::array<std::uint32_t, FUTEX_NEIGHBOUR_WORDS> words{};
    read_memory(record.header.pid, arguments[0] & ~std::uint64_t{7}, words.data(), sizeof words);
    note_futex_neighbours(&record.futex, words.data());
}

void read_descriptor(stack_record& record, std::uint64_t descriptor) {
    const std::string link = procfs::descriptor_link(record.header.pid, descriptor);
    if (const std::optional<SocketId> socket = procfs::socket_in_link(link)) {
        record.file_type = S_IFSOCK;
        record.socket = *socket;
    } else if (link.starts_with('/') && record.uninterruptible != 0) {
        record.file_type = S_IFREG;
    }
}

// The file holds the system call's number, its six arguments if there is one, then sp and pc; or "running".
bool read_wait(const std::string& directory, const std::string& status, stack_record& record,
               std::vector<std::uint64_t>& values) {
    constexpr std::size_t fields_in_system_call = 8;
    const std::string text = procfs::read_file(directory + "/syscall");
    std::istringstream fields(text);
    if (!(fields >> record.system_call)) return false;
    for (std::uint64_t value = 0; fields >> std::hex >> value;) values.push_back(value);
    if (values.size() < 2) return false;

    record.pc = values.back();
    record.sp = values[values.size() - 2];
    const std::string state = procfs::status_field(status, "State");
    record.uninterruptible = state.starts_with('D') ? 1 : 0;
    record.stopped = state.starts_with('T') || state.starts_with('t') ? 1 : 0;
    if (values.size() == fields_in_system_call) {
        if (record.system_call == SYS_futex) {
            read_futex(record, values);
        } else {
            read_descriptor(record, values[0]);
        }
    }
    record.stack_length = read_stack(record, record.stack);
    // If it has moved on meanwhile, the stack may be torn, and the probes have seen it anyway.
    return procfs::read_file(directory + "/syscall") == text;
}

std::uint32_t innermost_tid(const std::string& status, std::uint32_t tid) {
    const std::string ids = procfs::status_field(status, "NSpid");
    return ids.empty() ? tid : std::strtoul(&ids[ids.find_last_of('\t') + 1], nullptr, 10);
}

struct FoundWait {
    ThreadBlocked blocked;
    bool uninterruptible = false;
    std::vector<std::uint64_t> arguments;  ///< Empty unless they can lead to a file or socket.
};

std::optional<FoundWait> find_wait(std::uint32_t pid, std::uint32_t tid, Time now, StackDecoder& stacks) {
    const std::string directory = procfs::thread_directory(pid, tid);
    stack_record record{};
    record.header = {
        .time = static_cast<std::uint64_t>(now.time_since_epoch().count()), .pid = pid, .tid = tid};
    FoundWait found;
    if (!read_wait(directory, procfs::read_file(directory + "/status"), record, found.arguments))
        return std::nullopt;
    if (!has_target(record.system_call)) found.arguments.clear();
    found.blocked = stacks.blocked(record);
    found.blocked.before_trace = true;
    found.uninterruptible = record.uninterruptible != 0;
    // OpenAFS breaks callbacks in a frame that is larger than all that the probes copy.
    if (record.stack_length == WHOLE_STACK_BYTES && found.blocked.stack && !found.blocked.stack->complete) {
        constexpr std::size_t deepest_stack = 256 << 10;
        std::vector<std::uint8_t> memory(deepest_stack);
        memory.resize(read_stack(record, memory));
        found.blocked.stack = stacks.stack_in(record, memory);
    }
    return found;
}

// As bpf/wait_targets.bpf.c does for a wait that begins during the trace.
WaitTarget target_of(const FoundWait& wait, WaitTargets& targets) {
    constexpr std::uint64_t lowest_pointer = 1 << 20;
    if (wait.arguments.empty()) return {};
    const std::uint32_t pid = wait.blocked.pid;
    const Time now = wait.blocked.time;
    const std::uint64_t first = wait.arguments[0];
    if (wait.blocked.kind == WaitKind::poll) {
        std::uint32_t descriptor = 0;
        const bool is_one = wait.arguments[1] == 1 && read_memory(pid, first, &descriptor, sizeof descriptor);
        return is_one ? targets.of_descriptor(pid, descriptor, now) : WaitTarget{};
    }
    // A named pipe's link looks like a file's, and stat could hang on a file system that hangs.
    const std::string in_kernel =
        procfs::read_file(procfs::thread_directory(pid, wait.blocked.tid) + "/wchan");
    if (in_kernel.find("pipe_") != std::string::npos) return {WaitTarget::Kind::pipe};
    if (first < lowest_pointer) return targets.of_descriptor(pid, first, now);
    // A read that runs into an unmapped page still leaves what came before it.
    std::array<char, PATH_PREFIX_BYTES> path{};
    read_memory(pid, static_cast<int>(first) == AT_FDCWD ? wait.arguments[1] : first, path.data(),
                path.size() - 1);
    return targets.of_path(pid, path.data(), now);
}

ThreadBlocked with_target(FoundWait wait, WaitTargets& targets) {
    wait.blocked.target = target_of(wait, targets);
    tell_lease_from_disk(wait.blocked, wait.uninterruptible);
    return std::move(wait.blocked);
}

}  // namespace

std::optional<ThreadBlocked> snapshot_sleeper(const Sleeper& sleeper, StackDecoder& stacks,
                                              WaitTargets& targets) {
    const ThreadClock& seen = sleeper.clock;
    std::optional<FoundWait> found = find_wait(seen.pid, seen.tid, sleeper.time, stacks);
    if (!found || read_thread_clock(seen.pid, seen.tid) != seen) return std::nullopt;
    found->blocked.before_trace = false;
    found->blocked.watched_for = sleeper.time - sleeper.since;
    return with_target(std::move(*found), targets);
}

std::optional<ThreadBlocked> snapshot_wait(std::uint32_t pid, std::uint32_t tid, Time now,
                                           StackDecoder& stacks) {
    std::optional<FoundWait> found = find_wait(pid, tid, now, stacks);
    return found ? std::optional(std::move(found->blocked)) : std::nullopt;
}

void snapshot_threads(std::uint32_t pid, Time now, StackDecoder& stacks, WaitTargets& targets,
                      ReorderBuffer& events) {
    const std::vector<std::uint32_t> tids =
        procfs::numbered_entries(procfs::process_directory(pid) + "/task");
    // All are named first, since a wait can have any of them as its lock's owner.
    for (const std::uint32_t tid : tids) {
        const std::string directory = procfs::thread_directory(pid, tid);
        stacks.add_thread(pid, tid, innermost_tid(procfs::read_file(directory + "/status"), tid));
        events.add(
            ThreadNamed{now, pid, tid, std::make_shared<const std::string>(procfs::name_of(directory))});
    }
    for (const std::uint32_t tid : tids) {
        if (std::optional<FoundWait> found = find_wait(pid, tid, now, stacks))
            events.add(with_target(std::move(*found), targets));
    }
}

}  // namespace rpcscope::source
