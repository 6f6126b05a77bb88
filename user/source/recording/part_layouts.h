#pragma once

#include "events/event.h"
#include "source/recording/reflection.h"

// How the parts of events are stored. The rules in layouts.h apply.
namespace rpcscope::source::recording {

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
    using Stored = Fields<Field<1, &S::numbers>, Field<2, &S::count>, Field<3, &S::left_out>>;
};

template <>
struct Layout<GaneshaFile> {
    using S = GaneshaFile;
    using Stored = Fields<Field<1, &S::hash>, Field<2, &S::inode>, Field<3, &S::export_id>>;
};

template <>
struct Layout<RpcCallHeader> {
    using S = RpcCallHeader;
    static constexpr unsigned kind = 1;
    using Stored =
        Fields<Field<1, &S::xid>, Field<2, &S::procedure>, Field<3, &S::uid>, Field<4, &S::minor_version>,
               Field<5, &S::file_handle_hash>, Field<6, &S::slot_fingerprint>, Field<7, &S::operations>,
               Field<8, &S::protection>, Field<9, &S::slot_use>, Field<10, &S::ganesha_file>>;
};

template <>
struct Layout<RpcReplyHeader> {
    using S = RpcReplyHeader;
    static constexpr unsigned kind = 2;
    using Stored =
        Fields<Field<1, &S::xid>, Field<2, &S::status>, Field<3, &S::sequence_failed>, Field<4, &S::slots>>;
};

}  // namespace rpcscope::source::recording
