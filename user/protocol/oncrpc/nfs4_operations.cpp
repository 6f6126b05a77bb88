#include "protocol/oncrpc/nfs4_operations.h"

#include <array>
#include <span>

namespace rpcscope::protocol::nfs4 {
namespace {

using xdr::array_of, xdr::fields, xdr::fixed, xdr::one_of;
using xdr::boolean, xdr::nothing, xdr::opaque, xdr::u32, xdr::u64, xdr::unknown;
using xdr::Skip;

constexpr Skip name = opaque;
constexpr Skip handle = opaque;
constexpr Skip verifier = fixed<8>;
constexpr Skip nfstime = fixed<12>;
constexpr Skip stateid = fixed<16>;
constexpr Skip device_id = fixed<16>;
constexpr Skip session_id = fixed<session_id_size>;
constexpr Skip range = fields<u64, u64>;
constexpr Skip bitmap = array_of<u32>;
constexpr Skip attributes = fields<bitmap, opaque>;
constexpr Skip owner = fields<u64, opaque>;
constexpr Skip net_address = fields<name, name>;
constexpr Skip net_location = one_of<unknown, name, name, net_address>;
constexpr Skip layout_update = fields<u32, opaque>;
constexpr Skip slot = fields<session_id, u32, u32, u32, boolean>;
constexpr Skip notifications = array_of<bitmap, opaque>;

constexpr Skip locker = one_of<fields<stateid, u32>, fields<u32, stateid, u32, owner>>;
constexpr Skip create_how = one_of<attributes, attributes, verifier, fields<verifier, attributes>>;
constexpr Skip open_claim = one_of<name, u32, fields<stateid, name>, name, nothing, stateid, nothing>;
constexpr Skip delegation_claim = one_of<unknown, u32, unknown, unknown, nothing, unknown, nothing>;
constexpr Skip layout_return = one_of<unknown, fields<range, stateid, opaque>, nothing, nothing>;
constexpr Skip layout_recall = one_of<unknown, fields<handle, range, stateid>, fixed<16>, nothing>;

constexpr Skip state_protection =
    one_of<nothing, fields<bitmap, bitmap>,
           fields<bitmap, bitmap, array_of<opaque>, array_of<opaque>, u32, u32>>;
constexpr Skip channel_attributes = fields<fixed<24>, array_of<u32>>;
constexpr Skip auth_sys = fields<u32, name, u32, u32, array_of<u32>>;
constexpr Skip callback_security =
    array_of<one_of<nothing, auth_sys, unknown, unknown, unknown, unknown, fields<u32, opaque, opaque>>>;

void create_type(XdrReader& reader) {
    constexpr std::uint32_t block_device = 3;
    constexpr std::uint32_t character_device = 4;
    constexpr std::uint32_t symbolic_link = 5;
    const std::uint32_t type = reader.u32();
    if (type == block_device || type == character_device) u64(reader);
    if (type == symbolic_link) name(reader);
}

void offload_result(XdrReader& reader) {
    const bool succeeded = reader.u32() == 0;
    (succeeded ? fields<array_of<stateid>, u64, u32, verifier> : u64)(reader);
}

constexpr auto fore_channel = std::to_array<OperationInfo>({
    {3, "ACCESS", u32, Rank::access},
    {4, "CLOSE", fields<u32, stateid>},
    {5, "COMMIT", fields<u64, u32>},
    {6, "CREATE", fields<create_type, name, attributes>},
    {7, "DELEGPURGE", u64},
    {8, "DELEGRETURN", stateid},
    {9, "GETATTR", bitmap, Rank::attributes},
    {10, "GETFH", nothing, Rank::companion},
    {11, "LINK", name},
    {12, "LOCK", fields<u32, boolean, range, locker>},
    {13, "LOCKT", fields<u32, range, owner>},
    {14, "LOCKU", fields<u32, u32, stateid, range>},
    {15, "LOOKUP", name, Rank::preparation},
    {16, "LOOKUPP", nothing, Rank::preparation},
    {17, "NVERIFY", attributes, Rank::companion},
    {18, "OPEN", fields<u32, u32, u32, owner, one_of<nothing, create_how>, open_claim>},
    {19, "OPENATTR", boolean, Rank::preparation},
    {20, "OPEN_CONFIRM", fields<stateid, u32>},
    {21, "OPEN_DOWNGRADE", fields<stateid, u32, u32, u32>},
    {22, "PUTFH", handle, Rank::handle},
    {23, "PUTPUBFH", nothing, Rank::handle},
    {24, "PUTROOTFH", nothing, Rank::handle},
    {25, "READ", fields<stateid, u64, u32>},
    {26, "READDIR", fields<u64, verifier, u32, u32, bitmap>},
    {27, "READLINK", nothing},
    {28, "REMOVE", name},
    {29, "RENAME", fields<name, name>},
    {30, "RENEW", u64, Rank::companion},
    {31, "RESTOREFH", nothing, Rank::handle},
    {32, "SAVEFH", nothing, Rank::handle},
    {33, "SECINFO", name},
    {34, "SETATTR", fields<stateid, attributes>, Rank::update},
    {35, "SETCLIENTID", fields<verifier, opaque, u32, net_address, u32>},
    {36, "SETCLIENTID_CONFIRM", fields<u64, verifier>},
    {37, "VERIFY", attributes, Rank::companion},
    {38, "WRITE", fields<stateid, u64, u32, opaque>},
    {39, "RELEASE_LOCKOWNER", owner},
    {40, "BACKCHANNEL_CTL", fields<u32, callback_security>},
    {41, "BIND_CONN_TO_SESSION", fields<session_id, u32, boolean>},
    {42, "EXCHANGE_ID", fields<verifier, opaque, u32, state_protection, array_of<name, name, nfstime>>},
    {43, "CREATE_SESSION",
     fields<u64, u32, u32, channel_attributes, channel_attributes, u32, callback_security>},
    {44, "DESTROY_SESSION", session_id},
    {45, "FREE_STATEID", stateid},
    {46, "GET_DIR_DELEGATION", fields<boolean, bitmap, nfstime, nfstime, bitmap, bitmap>, Rank::companion},
    {47, "GETDEVICEINFO", fields<device_id, u32, u32, bitmap>},
    {48, "GETDEVICELIST", fields<u32, u32, u64, verifier>},
    {49, "LAYOUTCOMMIT", fields<range, boolean, stateid, array_of<u64>, array_of<nfstime>, layout_update>},
    {50, "LAYOUTGET", fields<boolean, u32, u32, range, u64, stateid, u32>},
    {51, "LAYOUTRETURN", fields<boolean, u32, u32, layout_return>, Rank::preparation},
    {52, "SECINFO_NO_NAME", u32},
    {53, "SEQUENCE", slot, Rank::session},
    {54, "SET_SSV", fields<opaque, opaque>},
    {55, "TEST_STATEID", array_of<stateid>},
    {56, "WANT_DELEGATION", fields<u32, delegation_claim>},
    {57, "DESTROY_CLIENTID", u64},
    {58, "RECLAIM_COMPLETE", boolean},
    {59, "ALLOCATE", fields<stateid, range>},
    {60, "COPY", fields<stateid, stateid, u64, range, boolean, boolean, array_of<net_location>>},
    {61, "COPY_NOTIFY", fields<stateid, net_location>},
    {62, "DEALLOCATE", fields<stateid, range>},
    {63, "IO_ADVISE", fields<stateid, range, bitmap>},
    {64, "LAYOUTERROR", fields<range, stateid, array_of<device_id, u32, u32>>},
    {65, "LAYOUTSTATS", fields<range, stateid, u64, u64, u64, u64, device_id, layout_update>},
    {66, "OFFLOAD_CANCEL", stateid},
    {67, "OFFLOAD_STATUS", stateid},
    {68, "READ_PLUS", fields<stateid, u64, u32>},
    {69, "SEEK", fields<stateid, u64, u32>},
    {70, "WRITE_SAME", fields<stateid, u32, u64, u64, u64, u64, u32, u64, opaque>},
    {71, "CLONE", fields<stateid, stateid, u64, range>},
    {72, "GETXATTR", name},
    {73, "SETXATTR", fields<u32, name, opaque>},
    {74, "LISTXATTRS", fields<u64, u32>},
    {75, "REMOVEXATTR", name},
    {op::illegal, "ILLEGAL"},
});

constexpr auto back_channel = std::to_array<OperationInfo>({
    {3, "CB_GETATTR", fields<handle, bitmap>},
    {4, "CB_RECALL", fields<stateid, boolean, handle>},
    {5, "CB_LAYOUTRECALL", fields<u32, u32, boolean, layout_recall>},
    {6, "CB_NOTIFY", fields<stateid, handle, notifications>},
    {7, "CB_PUSH_DELEG", unknown},
    {8, "CB_RECALL_ANY", fields<u32, bitmap>},
    {9, "CB_RECALLABLE_OBJ_AVAIL", fields<u32, bitmap>},
    {10, "CB_RECALL_SLOT", u32},
    {11, "CB_SEQUENCE", fields<slot, array_of<session_id, array_of<u32, u32>>>, Rank::session},
    {12, "CB_WANTS_CANCELLED", fields<boolean, boolean>},
    {13, "CB_NOTIFY_LOCK", fields<handle, owner>},
    {14, "CB_NOTIFY_DEVICEID", notifications},
    {15, "CB_OFFLOAD", fields<handle, stateid, offload_result>},
    {op::illegal, "CB_ILLEGAL"},
});

using Operations = std::span<const OperationInfo>;

constexpr bool is_indexed_by_number(Operations table) {
    for (std::size_t index = 0; index + 1 < table.size(); ++index) {
        if (table[index].number != op::first + index) return false;
    }
    return table.back().number == op::illegal;
}
static_assert(is_indexed_by_number(fore_channel) && is_indexed_by_number(back_channel));

constexpr OperationInfo unknown_operation;

}  // namespace

Operations operations(Procedure::Form form) {
    return form == Procedure::Form::nfs_callback ? Operations(back_channel) : Operations(fore_channel);
}

const OperationInfo& find_operation(Procedure::Form form, std::uint32_t number) {
    const Operations table = operations(form);
    const std::uint32_t index = number - op::first;
    const OperationInfo& candidate = index < table.size() ? table[index] : table.back();
    return candidate.number == number ? candidate : unknown_operation;
}

}  // namespace rpcscope::protocol::nfs4
