#pragma once

#include <string>
#include <utility>
#include <vector>

#include "unit/xdr_builder.h"

// NFSv4 operations, encoded from the RFCs' definitions.
namespace rpcscope::test {

/// Fields whose value does not matter. A decoder that mistakes one for a count or an operation goes astray.
inline Xdr filler(std::size_t words) {
    return Xdr{}.fixed(std::string(words * 4, 'x'));
}

inline const Xdr stateid = filler(4);
inline const Xdr bitmap{2, 0x10, 0x2};
inline const Xdr attributes = Xdr{1, 0x10}.nested({0, 4096});
inline const Xdr owner = filler(2).opaque("owner");
inline const Xdr component = Xdr{}.opaque("a-name");

inline Xdr op(std::uint32_t number, const std::vector<Xdr>& fields = {}) {
    Xdr operation{number};
    for (const Xdr& field : fields) operation.append(field);
    return operation;
}

inline Xdr putfh(std::string_view handle) {
    return op(22).opaque(handle);
}

inline Xdr sequence(std::uint32_t slot = 3, std::uint32_t sequence_id = 9, char session = 's',
                    std::uint32_t highest_slot = 5) {
    return op(53).fixed(std::string(16, session)).words({sequence_id, slot, highest_slot, 0});
}

inline Xdr open_op(const Xdr& how = {0}, const Xdr& claim = op(0, {component})) {
    return op(18, {{1, 1, 0}, owner, how, claim});
}

inline Xdr write_op(std::size_t size) {
    return op(38, {stateid, {0, 0, 2}}).opaque(std::string(size, 'd'));
}

inline const Xdr access_op = op(3).u32(0x1f);
inline const Xdr close_op = op(4, {{1}, stateid});
inline const Xdr create = op(6, {{2}, component, attributes});
inline const Xdr delegreturn = op(8, {stateid});
inline const Xdr getattr = op(9, {bitmap});
inline const Xdr getfh = op(10);
inline const Xdr lookup = op(15, {component});
inline const Xdr putrootfh = op(24);
inline const Xdr readdir_op = op(26, {filler(6), bitmap});
inline const Xdr rename_op = op(29, {component, component});
inline const Xdr restorefh = op(31);
inline const Xdr savefh = op(32);
inline const Xdr layoutreturn = op(51, {{0, 1, 1, 1}, filler(4), stateid, {0}});
inline const Xdr cb_sequence = op(11, {filler(4), {9, 0, 0, 0}, {1}, filler(4), {2, 7, 0, 8, 1}});
inline const Xdr cb_recall = op(4, {stateid, {0}, component});

inline Xdr cb_compound(const std::vector<Xdr>& operations) {
    Xdr arguments = Xdr{}.opaque("").words({1, 12345, static_cast<std::uint32_t>(operations.size())});
    for (const Xdr& operation : operations) arguments.append(operation);
    return arguments;
}

using NamedOperations = std::vector<std::pair<std::string, Xdr>>;

/// Every operation, once for each arm of its unions.
inline NamedOperations every_operation() {
    const Xdr channel = filler(6).words({1, 4});
    const Xdr security = op(3, {{0}, {1, 99}, component, {0, 0, 1, 4}, {6, 1}, component, component});
    const Xdr nfstime{0, 1000, 5};
    const Xdr address = Xdr{}.opaque("tcp").opaque("192.0.2.7.3.232");
    return {
        {"ACCESS", access_op},
        {"CLOSE", close_op},
        {"COMMIT", op(5, {filler(3)})},
        {"CREATE", create},
        {"CREATE", op(6, {{3, 8, 1}, component, attributes})},
        {"CREATE", op(6, {{4, 8, 1}, component, attributes})},
        {"CREATE", op(6, {{5}, component, component, attributes})},
        {"DELEGPURGE", op(7, {filler(2)})},
        {"DELEGRETURN", delegreturn},
        {"GETATTR", getattr},
        {"GETFH", getfh},
        {"LINK", op(11, {component})},
        {"LOCK", op(12, {{1, 0}, filler(4), {1, 7}, stateid, {7}, owner})},
        {"LOCK", op(12, {{1, 0}, filler(4), {0}, stateid, {7}})},
        {"LOCKT", op(13, {{1}, filler(4), owner})},
        {"LOCKU", op(14, {{1, 7}, stateid, filler(4)})},
        {"LOOKUP", lookup},
        {"LOOKUPP", op(16)},
        {"NVERIFY", op(17, {attributes})},
        {"OPEN", open_op()},
        {"OPEN", open_op(op(1, {{0}, attributes}), {1, 1})},
        {"OPEN", open_op(op(1, {{1}, attributes}), op(2, {stateid, component}))},
        {"OPEN", open_op(op(1, {{2}, filler(2)}), op(3, {component}))},
        {"OPEN", open_op(op(1, {{3}, filler(2), attributes}), {4})},
        {"OPEN", open_op({0}, op(5, {stateid}))},
        {"OPEN", open_op({0}, {6})},
        {"OPENATTR", {19, 0}},
        {"OPEN_CONFIRM", op(20, {stateid, {7}})},
        {"OPEN_DOWNGRADE", op(21, {stateid, {7, 1, 0}})},
        {"PUTFH", putfh("handle")},
        {"PUTPUBFH", op(23)},
        {"PUTROOTFH", putrootfh},
        {"READ", op(25, {stateid, filler(3)})},
        {"READDIR", readdir_op},
        {"READLINK", op(27)},
        {"REMOVE", op(28, {component})},
        {"RENAME", rename_op},
        {"RENEW", op(30, {filler(2)})},
        {"RESTOREFH", restorefh},
        {"SAVEFH", savefh},
        {"SECINFO", op(33, {component})},
        {"SETATTR", op(34, {stateid, attributes})},
        {"SETCLIENTID", op(35, {filler(2), component, {0x40000000}, address, {1}})},
        {"SETCLIENTID_CONFIRM", op(36, {filler(4)})},
        {"VERIFY", op(37, {attributes})},
        {"WRITE", write_op(13)},
        {"RELEASE_LOCKOWNER", op(39, {owner})},
        {"BACKCHANNEL_CTL", op(40, {{0x40000000}, security})},
        {"BIND_CONN_TO_SESSION", op(41, {filler(4), {3, 0}})},
        {"EXCHANGE_ID", op(42, {filler(2), component, {1, 0, 1}, component, component, nfstime})},
        {"EXCHANGE_ID", op(42, {filler(2), component, {1, 1}, bitmap, bitmap, {0}})},
        {"EXCHANGE_ID",
         op(42, {filler(2), component, {1, 2}, bitmap, bitmap, {1}, component, {1}, component, {8, 2, 0}})},
        {"CREATE_SESSION", op(43, {filler(3), {3}, channel, channel, {0x40000000}, security})},
        {"DESTROY_SESSION", op(44, {filler(4)})},
        {"FREE_STATEID", op(45, {stateid})},
        {"GET_DIR_DELEGATION", op(46, {{0}, bitmap, nfstime, nfstime, bitmap, bitmap})},
        {"GETDEVICEINFO", op(47, {filler(4), {1, 4096}, {1, 6}})},
        {"GETDEVICELIST", op(48, {{1, 16}, filler(4)})},
        {"LAYOUTCOMMIT", op(49, {filler(4), {0}, stateid, {1, 0, 99}, {1}, nfstime, {1, 0}})},
        {"LAYOUTCOMMIT", op(49, {filler(4), {0}, stateid, {0, 0, 1, 0}})},
        {"LAYOUTGET", op(50, {{0, 1, 1}, filler(6), stateid, {4096}})},
        {"LAYOUTRETURN", layoutreturn},
        {"LAYOUTRETURN", {51, 0, 1, 1, 2}},
        {"LAYOUTRETURN", {51, 0, 1, 1, 3}},
        {"SECINFO_NO_NAME", {52, 0}},
        {"SEQUENCE", sequence()},
        {"SET_SSV", op(54, {component, component})},
        {"TEST_STATEID", op(55, {{2}, stateid, stateid})},
        {"WANT_DELEGATION", {56, 0x100, 4}},
        {"WANT_DELEGATION", {56, 0x100, 1, 1}},
        {"DESTROY_CLIENTID", op(57, {filler(2)})},
        {"RECLAIM_COMPLETE", {58, 0}},
        {"ALLOCATE", op(59, {stateid, filler(4)})},
        {"COPY", op(60, {stateid, stateid, filler(6), {1, 1, 2}, {1}, component, {3}, address})},
        {"COPY_NOTIFY", op(61, {stateid, {2}, component})},
        {"DEALLOCATE", op(62, {stateid, filler(4)})},
        {"IO_ADVISE", op(63, {stateid, filler(4), {1, 2}})},
        {"LAYOUTERROR", op(64, {filler(4), stateid, {1}, filler(4), {5, 25}})},
        {"LAYOUTSTATS", op(65, {filler(4), stateid, filler(8), filler(4), {1, 0}})},
        {"OFFLOAD_CANCEL", op(66, {stateid})},
        {"OFFLOAD_STATUS", op(67, {stateid})},
        {"READ_PLUS", op(68, {stateid, filler(3)})},
        {"SEEK", op(69, {stateid, filler(2), {1}})},
        {"WRITE_SAME", op(70, {stateid, {2}, filler(11), component})},
        {"CLONE", op(71, {stateid, stateid, filler(6)})},
        {"GETXATTR", op(72, {component})},
        {"SETXATTR", op(73, {{0}, component, component})},
        {"LISTXATTRS", op(74, {filler(3)})},
        {"REMOVEXATTR", op(75, {component})},
    };
}

/// The back channel's operations whose arguments the decoder steps over.
inline NamedOperations callback_operations() {
    return {
        {"CB_GETATTR", op(3, {component, bitmap})},
        {"CB_RECALL", cb_recall},
        {"CB_LAYOUTRECALL", op(5, {{1, 1, 0, 1}, component, filler(4), stateid})},
        {"CB_LAYOUTRECALL", op(5, {{1, 1, 0, 2}, filler(4)})},
        {"CB_LAYOUTRECALL", {5, 1, 1, 0, 3}},
        {"CB_NOTIFY", op(6, {stateid, component, {1}, bitmap, component})},
        {"CB_RECALL_ANY", op(8, {{10}, bitmap})},
        {"CB_RECALLABLE_OBJ_AVAIL", op(9, {{10}, bitmap})},
        {"CB_RECALL_SLOT", {10, 16}},
        {"CB_SEQUENCE", cb_sequence},
        {"CB_WANTS_CANCELLED", {12, 1, 0}},
        {"CB_NOTIFY_LOCK", op(13, {component, owner})},
        {"CB_NOTIFY_DEVICEID", op(14, {{1}, bitmap, component})},
        {"CB_OFFLOAD", op(15, {component, stateid, {0, 1}, stateid, {0, 4096, 2}, filler(2)})},
        {"CB_OFFLOAD", op(15, {component, stateid, {28}, filler(2)})},
    };
}

}  // namespace rpcscope::test
