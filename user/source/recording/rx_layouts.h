#pragma once

#include "events/rx_packet.h"
#include "source/recording/reflection.h"

// How Rx packets are stored. The rules in layouts.h apply.
namespace rpcscope::source::recording {

template <>
struct Layout<Fid> {
    using S = Fid;
    using Stored = Fields<Field<1, &S::volume>, Field<2, &S::vnode>, Field<3, &S::uniquifier>>;
};

template <>
struct Layout<RxData> {
    using S = RxData;
    static constexpr unsigned kind = 1;
    using Stored =
        Fields<Field<1, &S::sequence>, Field<2, &S::packets>, Field<3, &S::last>, Field<4, &S::bytes>,
               Field<5, &S::procedure>, Field<6, &S::volume>, Field<7, &S::is_run>, Field<8, &S::fid>,
               Field<9, &S::step>, Field<10, &S::transaction>>;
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
    using Stored = Fields<Field<1, &S::code>, Field<2, &S::is_yfs_rxgk>>;
};

template <>
struct Layout<RxSignal> {
    static constexpr unsigned kind = 4;
};

template <>
struct Layout<RxRequest> {
    using S = RxRequest;
    static constexpr unsigned kind = 5;
    using Stored = Fields<Field<1, &S::procedure>, Field<2, &S::volume>, Field<3, &S::fid>,
                          Field<4, &S::step>, Field<5, &S::transaction>>;
};

template <>
struct Layout<RxPacket> {
    using S = RxPacket;
    using Stored = Fields<Field<1, &S::epoch>, Field<2, &S::cid>, Field<3, &S::call_number>,
                          Field<4, &S::serial>, Field<5, &S::from_client>, Field<6, &S::body>>;
};

}  // namespace rpcscope::source::recording
