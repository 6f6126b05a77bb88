#pragma once

#include "events/event.h"
#include "source/recording/reflection.h"

// How the parts of events are stored. The rules in layouts.h apply.
namespace rpcscope::source::recording {

template <>
struct Layout<Module> {
    using S = Module;
    using Stored = Fields<Field<1, &S::path>, Field<2, &S::build_id>, Field<3, &S::has_symbols>>;
};

template <>
struct Layout<Frame> {
    using S = Frame;
    using Stored =
        Fields<Field<1, &S::name>, Field<2, &S::module>, Field<3, &S::address>, Field<4, &S::named>>;
};

template <>
struct Layout<Stack> {
    using S = Stack;
    using Stored = Fields<Field<1, &S::frames>, Field<2, &S::complete>>;
};

template <>
struct Layout<Address> {
    using S = Address;
    using Stored = Fields<Field<1, &S::bytes>>;
};

template <>
struct Layout<Endpoint> {
    using S = Endpoint;
    using Stored = Fields<Field<1, &S::address>, Field<2, &S::port>>;
};

template <>
struct Layout<Flow> {
    using S = Flow;
    using Stored =
        Fields<Field<1, &S::socket>, Field<2, &S::local>, Field<3, &S::peer>, Field<4, &S::transport>>;
};

template <>
struct Layout<SocketState> {
    using S = SocketState;
    using Stored = Fields<Field<1, &S::pid>, Field<2, &S::flow>, Field<3, &S::listening>,
                          Field<4, &S::unread_bytes>, Field<5, &S::unsent_bytes>, Field<6, &S::drops>,
                          Field<7, &S::buffer_bytes>, Field<8, &S::unread_since>>;
};

template <>
struct Layout<WaitTarget> {
    using S = WaitTarget;
    using Stored = Fields<Field<1, &S::kind>, Field<2, &S::name>, Field<3, &S::device>>;
};

template <>
struct Layout<SlotUse> {
    using S = SlotUse;
    using Stored = Fields<Field<1, &S::session>, Field<2, &S::slot>, Field<3, &S::highest_in_use>>;
};

template <>
struct Layout<Transfer> {
    using S = Transfer;
    using Stored =
        Fields<Field<1, &S::pid>, Field<2, &S::tid>, Field<3, &S::flow>, Field<4, &S::direction>,
               Field<5, &S::bytes>, Field<6, &S::first_arrived>, Field<7, &S::last_arrived>,
               Field<8, &S::first_entered>, Field<9, &S::first_returned>, Field<10, &S::last_entered>,
               Field<11, &S::last_returned>, Field<12, &S::last_run_queue>>;
};

template <>
struct Layout<Procedure> {
    using S = Procedure;
    using Stored =
        Fields<Field<1, &S::protocol>, Field<2, &S::form>, Field<3, &S::afs_server>, Field<4, &S::program>,
               Field<5, &S::version>, Field<6, &S::number>, Field<7, &S::operation>>;
};

template <>
struct Layout<Status> {
    using S = Status;
    using Stored = Fields<Field<1, &S::table>, Field<2, &S::code>>;
};

template <>
struct Layout<OperationList> {
    using S = OperationList;
    using Stored = Fields<Field<1, &S::numbers>, Field<2, &S::count>>;
};

template <>
struct Layout<RpcCallHeader> {
    using S = RpcCallHeader;
    static constexpr unsigned kind = 1;
    using Stored =
        Fields<Field<1, &S::xid>, Field<2, &S::procedure>, Field<3, &S::uid>, Field<4, &S::minor_version>,
               Field<5, &S::file_handle_hash>, Field<6, &S::slot_fingerprint>, Field<7, &S::operations>,
               Field<8, &S::protection>, Field<9, &S::slot_use>>;
};

template <>
struct Layout<RpcReplyHeader> {
    using S = RpcReplyHeader;
    static constexpr unsigned kind = 2;
    using Stored =
        Fields<Field<1, &S::xid>, Field<2, &S::status>, Field<3, &S::sequence_failed>, Field<4, &S::slots>>;
};

template <>
struct Layout<RxData> {
    using S = RxData;
    static constexpr unsigned kind = 1;
    using Stored =
        Fields<Field<1, &S::sequence>, Field<2, &S::packets>, Field<3, &S::last>, Field<4, &S::bytes>,
               Field<5, &S::procedure>, Field<6, &S::volume>, Field<7, &S::is_run>>;
};

template <>
struct Layout<RxAck> {
    using S = RxAck;
    static constexpr unsigned kind = 2;
    using Stored = Fields<Field<1, &S::reason>, Field<2, &S::count>, Field<3, &S::first_packet>,
                          Field<4, &S::echoed_serial>, Field<5, &S::received>, Field<6, &S::superseded>>;
};

template <>
struct Layout<RxAbort> {
    using S = RxAbort;
    static constexpr unsigned kind = 3;
    using Stored = Fields<Field<1, &S::code>>;
};

template <>
struct Layout<RxSignal> {
    static constexpr unsigned kind = 4;
};

template <>
struct Layout<RxPacket> {
    using S = RxPacket;
    using Stored = Fields<Field<1, &S::epoch>, Field<2, &S::cid>, Field<3, &S::call_number>,
                          Field<4, &S::serial>, Field<5, &S::from_client>, Field<6, &S::body>>;
};

}  // namespace rpcscope::source::recording
