#include "source/live/stack_decoder.h"

#include <linux/futex.h>

#include "base/hash.h"
#include "source/live/clock.h"

namespace rpcscope::source {
namespace {

std::uint64_t hash_of(std::uint32_t pid, const symbols::Backtrace& backtrace) {
    return hash_bytes(std::as_bytes(std::span(backtrace.addresses)), pid);
}

WaitKind kind_by_state(const stack_record& record) {
    return wait_kind(
        {record.system_call, record.file_type, record.uninterruptible != 0, record.in_iowait != 0});
}

}  // namespace

void StackDecoder::add_thread(std::uint32_t pid, std::uint32_t tid, std::uint32_t inner_tid) {
    tids_[{pid, inner_tid}] = tid;
}

void StackDecoder::remove_thread(std::uint32_t pid, std::uint32_t inner_tid) {
    tids_.erase({pid, inner_tid});
}

std::uint32_t StackDecoder::thread_known_as(std::uint32_t pid, std::uint32_t inner_tid) const {
    const auto found = tids_.find({pid, inner_tid});
    return found == tids_.end() ? 0 : found->second;
}

StackDecoder::Site StackDecoder::name_site(std::uint32_t pid, bool from_whole_copy) {
    Site site{symbolizer_.name_stack(pid, backtrace_), hash_of(pid, backtrace_)};
    site.caller = futex_caller(*site.stack, [&](std::size_t frames_out) {
        return symbolizer_.symbol_after(pid, backtrace_.addresses.at(frames_out));
    });
    site.from_whole_copy = from_whole_copy;
    return site;
}

StackDecoder::Site StackDecoder::site_of(const stack_record& record) {
    if (record.site != 0) {
        const auto shared = shared_sites_.find(record.site);
        return shared != shared_sites_.end() ? shared->second.site : Site{};
    }
    const std::optional<std::uint64_t> seen_as = tops_.find(record);
    if (seen_as && record.stack_length <= SHORT_STACK_BYTES) {
        const Site* site = sites_.find(*seen_as);
        if (site != nullptr && site->stack && !site->ambiguous) return *site;
    }
    const std::uint32_t pid = record.header.pid;
    const symbols::Registers registers{record.pc, record.sp, record.fp, record.lr};
    const std::span<const std::uint8_t> memory(record.stack, record.stack_length);
    symbolizer_.unwind(pid, registers, memory.first(std::min<std::size_t>(memory.size(), SHORT_STACK_BYTES)),
                       backtrace_);
    const std::uint64_t key = stable_hash(hash_of(pid, backtrace_), record.depth);
    if (!seen_as) tops_.remember(record, backtrace_, key);
    Site& known = sites_.touch(key);

    if (memory.size() <= SHORT_STACK_BYTES) {
        if (!known.stack) known = name_site(pid, false);
        if (!known.ambiguous) return known;
        Site top_only = name_site(pid, false);
        top_only.place = known.place;
        return top_only;
    }
    const bool is_shared = shared_sites_.contains(key) || places_.add(record, backtrace_, key);
    Site top_only = is_shared ? name_site(pid, false) : Site{};
    symbolizer_.unwind(pid, registers, memory, backtrace_);
    Site whole = name_site(pid, true);
    whole.ambiguous = known.ambiguous || (known.from_whole_copy && known.place != whole.place);
    known = whole;
    if (!is_shared) return whole;

    top_only.place = whole.place;
    top_only.ambiguous = true;
    Site& shared = shared_sites_[key].site;
    if (whole.ambiguous && !shared.ambiguous) places_.set_idle(key, false);
    shared = whole.ambiguous ? top_only : whole;
    return whole;
}

void StackDecoder::forget_process(std::uint32_t pid) {
    condition_offsets_.erase(pid);
    for (const std::uint64_t site : places_.forget_process(pid)) shared_sites_.erase(site);
}

std::optional<WaitKind> StackDecoder::kind_of(const stack_record& record) const {
    const auto shared = shared_sites_.find(record.site);
    if (shared == shared_sites_.end() || record.stopped != 0) return std::nullopt;
    const WaitKind kind = kind_by_state(record);
    if (kind != WaitKind::other_futex) return kind;
    const FutexCaller caller = shared->second.site.caller;
    if (caller == FutexCaller::unknown) return std::nullopt;
    return futex_wait_kind(caller, record.futex.operation, record.futex.expected, false);
}

bool StackDecoder::note_wait_between_calls(const stack_record& record) {
    constexpr std::uint32_t enough_waits = 32;
    const auto found = shared_sites_.find(record.site);
    if (found == shared_sites_.end() || found->second.site.ambiguous) return false;
    std::uint32_t& waits = found->second.waits_between_calls;
    if (waits == enough_waits) return true;
    if (++waits == enough_waits) places_.set_idle(record.site, true);
    return false;
}

StackRef StackDecoder::stack_in(const stack_record& record, std::span<const std::uint8_t> memory) {
    symbolizer_.unwind(record.header.pid, {record.pc, record.sp, record.fp, record.lr}, memory, backtrace_);
    return symbolizer_.name_stack(record.header.pid, backtrace_);
}

ThreadBlocked StackDecoder::blocked(const stack_record& record) {
    Site site = site_of(record);
    ThreadBlocked blocked{
        .time = probe_time(record.header.time),
        .pid = record.header.pid,
        .tid = record.header.tid,
        .kind = kind_by_state(record),
        .place = site.place,
        .socket = record.socket,
        .system_call = system_call_name(record.system_call),
        .stack = std::move(site.stack),
        .stopped = record.stopped != 0,
    };
    if (blocked.kind == WaitKind::other_futex) describe_futex(record, site.caller, blocked);
    return blocked;
}

std::uint64_t StackDecoder::condition_offset(const stack_record& record) {
    const std::uint32_t pid = record.header.pid;
    if (const auto known = condition_offsets_.find(pid); known != condition_offsets_.end())
        return known->second;
    // A record with a site has no stack, but the first from its place had one.
    if (record.site != 0) return old_condition_words_offset;
    const auto found =
        condition_words_offset(record.futex.address, record.sp, {record.stack, record.stack_length});
    return found ? condition_offsets_[pid] = *found : old_condition_words_offset;
}

void StackDecoder::describe_futex(const stack_record& record, FutexCaller caller, ThreadBlocked& blocked) {
    const futex_state& futex = record.futex;
    const std::uint32_t recorded_owner =
        is_priority_inheriting(futex.operation) ? futex.word & FUTEX_TID_MASK : futex.mutex_owner;
    const std::uint32_t mutex_owner = thread_known_as(blocked.pid, recorded_owner);
    blocked.kind = futex_wait_kind(caller, futex.operation, futex.expected, mutex_owner != 0);
    blocked.address = blocked.kind == WaitKind::condition
                          ? lock_address(blocked.kind, futex.address, condition_offset(record))
                          : lock_address(blocked.kind, futex.address);
    blocked.lock_name = symbolizer_.name_global(blocked.pid, blocked.address);
    if (blocked.kind == WaitKind::mutex || caller == FutexCaller::allocator_mutex)
        blocked.owner_tid = mutex_owner;
    // No thread has a higher id, and robust mutexes keep other values there.
    constexpr std::uint32_t highest_tid = 1 << 22;
    blocked.owner_exited = caller == FutexCaller::mutex && mutex_owner == 0 && recorded_owner != 0 &&
                           recorded_owner <= highest_tid;
    if (blocked.kind == WaitKind::rwlock)
        blocked.owner_tid = thread_known_as(blocked.pid, futex.rwlock_writer);
}

}  // namespace rpcscope::source
