#pragma once

#include "source/recording/part_layouts.h"
#include "source/recording/rx_layouts.h"
#include "source/recording/stack_layouts.h"

// How events are stored. Files outlive the program: a kind, a tag or an enumerator's number is never changed
// or used again. A new one takes the next number, and a new field reads as zero from an older file.
namespace rpcscope::source::recording {

template <>
struct Layout<TraceStarted> {
    using S = TraceStarted;
    static constexpr unsigned kind = 16;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::wall_time>, Field<3, &S::kind>, Field<4, &S::host>,
                          Field<5, &S::kernel>, Field<6, &S::min_wait>, Field<7, &S::sample_period>>;
};

template <>
struct Layout<Tick> {
    using S = Tick;
    static constexpr unsigned kind = 17;
    using Stored = Fields<Field<1, &S::time>>;
};

template <>
struct Layout<Missed> {
    using S = Missed;
    static constexpr unsigned kind = 18;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::what>, Field<3, &S::count>>;
};

template <>
struct Layout<SocketSnapshot> {
    using S = SocketSnapshot;
    static constexpr unsigned kind = 19;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::sockets>>;
};

template <>
struct Layout<DatagramsDropped> {
    using S = DatagramsDropped;
    static constexpr unsigned kind = 20;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::count>>;
};

template <>
struct Layout<SocketUndecoded> {
    using S = SocketUndecoded;
    static constexpr unsigned kind = 21;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::flow>, Field<4, &S::bytes>,
                          Field<5, &S::looks_like_tls>, Field<6, &S::is_multipath>>;
};

template <>
struct Layout<ProcessNamed> {
    using S = ProcessNamed;
    static constexpr unsigned kind = 22;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::name>>;
};

template <>
struct Layout<ProcessExited> {
    using S = ProcessExited;
    static constexpr unsigned kind = 23;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>>;
};

template <>
struct Layout<ThreadNamed> {
    using S = ThreadNamed;
    static constexpr unsigned kind = 24;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::name>>;
};

template <>
struct Layout<ThreadChanged> {
    using S = ThreadChanged;
    static constexpr unsigned kind = 25;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::kind>>;
};

template <>
struct Layout<ThreadBlocked> {
    using S = ThreadBlocked;
    static constexpr unsigned kind = 26;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::kind>,
                          Field<5, &S::before_trace>, Field<6, &S::owner_tid>, Field<7, &S::place>,
                          Field<8, &S::address>, Field<9, &S::socket>, Field<10, &S::lock_name>,
                          Field<11, &S::system_call>, Field<12, &S::stack>, Field<13, &S::target>,
                          Field<14, &S::stopped>, Field<15, &S::owner_exited>, Field<16, &S::watched_for>>;
};

template <>
struct Layout<ThreadResumed> {
    using S = ThreadResumed;
    static constexpr unsigned kind = 27;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::woken_at>,
                          Field<5, &S::waker_tid>, Field<6, &S::switch_missed>, Field<7, &S::back_end>,
                          Field<8, &S::back_end_read_at>, Field<9, &S::is_watched>>;
};

template <>
struct Layout<FutexWake> {
    using S = FutexWake;
    static constexpr unsigned kind = 28;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::woken_tid>,
                          Field<5, &S::stack>>;
};

template <>
struct Layout<RpcMessage> {
    using S = RpcMessage;
    static constexpr unsigned kind = 29;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::transfer>, Field<3, &S::header>,
                          Field<4, &S::progress>, Field<5, &S::anchored>, Field<6, &S::connection_closing>,
                          Field<7, &S::round_trip>, Field<8, &S::bytes_to_come>>;
};

template <>
struct Layout<RxMessage> {
    using S = RxMessage;
    static constexpr unsigned kind = 30;
    using Stored =
        Fields<Field<1, &S::time>, Field<2, &S::transfer>, Field<3, &S::packet>, Field<4, &S::known_service>>;
};

template <>
struct Layout<ConnectionEvent> {
    using S = ConnectionEvent;
    static constexpr unsigned kind = 31;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::kind>, Field<3, &S::pid>, Field<4, &S::tid>,
                          Field<5, &S::flow>, Field<6, &S::direction>, Field<7, &S::unread_since>,
                          Field<8, &S::further_segments>>;
};

template <>
struct Layout<LockOwnerSeen> {
    using S = LockOwnerSeen;
    static constexpr unsigned kind = 32;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::tid>, Field<3, &S::address>,
                          Field<4, &S::owner_tid>, Field<5, &S::owner_exited>>;
};

template <>
struct Layout<ThreadSampled> {
    using S = ThreadSampled;
    static constexpr unsigned kind = 33;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::stack>>;
};

template <>
struct Layout<CpuThrottled> {
    using S = CpuThrottled;
    static constexpr unsigned kind = 34;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::group>, Field<4, &S::quota>,
                          Field<5, &S::period>, Field<6, &S::throttled>>;
};

template <>
struct Layout<ConnectionsDropped> {
    using S = ConnectionsDropped;
    static constexpr unsigned kind = 35;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::kind>, Field<3, &S::pid>, Field<4, &S::flow>,
                          Field<5, &S::count>>;
};

template <>
struct Layout<WindowChanged> {
    using S = WindowChanged;
    static constexpr unsigned kind = 36;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::is_open>>;
};

template <>
struct Layout<OrdinaryCall> {
    using S = OrdinaryCall;
    static constexpr unsigned kind = 37;
    using Stored =
        Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::flow>,
               Field<5, &S::call>, Field<6, &S::reply>, Field<7, &S::request_bytes>,
               Field<8, &S::reply_bytes>, Field<9, &S::anchored>, Field<10, &S::round_trip>,
               Field<11, &S::first_arrived>, Field<12, &S::last_arrived>, Field<13, &S::first_read>,
               Field<14, &S::last_read>, Field<15, &S::taken_up>, Field<16, &S::sent>,
               Field<17, &S::reader_runnable>, Field<18, &S::run_queue>, Field<19, &S::send_run_queue>,
               Field<20, &S::reader_lock_wait>, Field<21, &S::reader_lock>, Field<22, &S::reader_lock_place>>;
};

template <>
struct Layout<ThreadIdled> {
    using S = ThreadIdled;
    static constexpr unsigned kind = 38;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::pid>, Field<3, &S::tid>, Field<4, &S::woken_at>,
                          Field<5, &S::kind>>;
};

template <>
struct Layout<BriefLockWaits> {
    using S = BriefLockWaits;
    static constexpr unsigned kind = 39;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::first>, Field<3, &S::count>, Field<4, &S::total>,
                          Field<5, &S::longest>>;
};

template <>
struct Layout<FileNamed> {
    using S = FileNamed;
    static constexpr unsigned kind = 40;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::file>, Field<3, &S::path>>;
};

template <>
struct Layout<VolumeNamed> {
    using S = VolumeNamed;
    static constexpr unsigned kind = 41;
    using Stored =
        Fields<Field<1, &S::time>, Field<2, &S::volume>, Field<3, &S::name>, Field<4, &S::partition>>;
};

template <>
struct Layout<TraceWarning> {
    using S = TraceWarning;
    static constexpr unsigned kind = 42;
    using Stored = Fields<Field<1, &S::time>, Field<2, &S::text>>;
};

}  // namespace rpcscope::source::recording
