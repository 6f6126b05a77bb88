#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "protocol/names.h"
#include "unit/protocol/checked_decode.h"
#include "unit/protocol/nfs4_samples.h"

namespace rpcscope::test {
namespace {

const Xdr file = putfh("file");
const Xdr directory = putfh("directory");

Xdr compound_call(const std::vector<Xdr>& operations, std::uint32_t minor_version = 1) {
    return rpc_call(xid, program::nfs, 4, 1, auth_sys(1000)).append(compound(minor_version, operations));
}

RpcCallHeader decode(const std::vector<Xdr>& operations) {
    return checked_call(compound_call(operations));
}

/// As a probe copies it.
RpcCallHeader decode_head(const std::vector<Xdr>& operations) {
    auto bytes = compound_call(operations).bytes();
    bytes.resize(std::min<std::size_t>(bytes.size(), 512));
    return oncrpc::decode_call(bytes, false).value();
}

std::string main_of(const std::vector<Xdr>& operations) {
    return operation_name(decode(operations).procedure).value_or("none");
}

std::string listed(const RpcCallHeader& call) {
    std::string names;
    for (const std::uint16_t operation : call.operations.seen()) {
        names += (names.empty() ? "" : " ") + operation_name(call.procedure, operation);
    }
    return names;
}

TEST(Compound, MainOperationIsTheOneAUserWouldName) {
    EXPECT_EQ(main_of({sequence(), file, write_op(10), getattr}), "WRITE");
    EXPECT_EQ(main_of({file, getattr}), "GETATTR");
    EXPECT_EQ(main_of({file, access_op, getattr}), "ACCESS");
    EXPECT_EQ(main_of({directory, open_op(), getfh, access_op, getattr}), "OPEN");
    EXPECT_EQ(main_of({directory, savefh, directory, rename_op}), "RENAME");
    EXPECT_EQ(main_of({putrootfh, lookup, lookup, create}), "CREATE");
    EXPECT_EQ(main_of({directory, lookup, getfh, getattr}), "LOOKUP");
    EXPECT_EQ(main_of({directory, getattr, access_op, open_op()}), "OPEN");
    EXPECT_EQ(main_of({directory, lookup, getattr, getfh, readdir_op}), "READDIR");
    EXPECT_EQ(main_of({file, getattr, delegreturn}), "DELEGRETURN");
    EXPECT_EQ(main_of({file, getattr, close_op}), "CLOSE");
    EXPECT_EQ(main_of({sequence(), file, layoutreturn, getattr, close_op}), "CLOSE");
    EXPECT_EQ(main_of({sequence(), file, layoutreturn}), "LAYOUTRETURN");
    EXPECT_EQ(main_of({sequence(), putrootfh, getfh, getattr}), "GETATTR");
    EXPECT_EQ(main_of({sequence()}), "SEQUENCE");
    EXPECT_EQ(main_of({}), "none");
}

// Every COMPOUND of Linux 7.2's client that has more than one operation besides SEQUENCE and the handles.
TEST(Compound, EachOfLinuxsIsNamedForItsPurpose) {
    const NamedOperations samples = every_operation();
    const std::vector<std::pair<std::string, std::string>> purposes = {
        {"PUTFH ACCESS GETATTR", "ACCESS"},
        {"PUTFH LOOKUP GETFH GETATTR", "LOOKUP"},
        {"PUTFH LOOKUPP GETFH GETATTR", "LOOKUPP"},
        {"PUTROOTFH GETFH GETATTR", "GETATTR"},
        {"PUTFH SAVEFH PUTFH LINK RESTOREFH GETATTR", "LINK"},
        {"PUTFH CREATE GETFH GETATTR", "CREATE"},
        {"PUTFH GET_DIR_DELEGATION GETATTR", "GETATTR"},
        {"PUTFH LAYOUTRETURN GETATTR CLOSE", "CLOSE"},
        {"PUTFH OPEN GETFH ACCESS GETATTR LAYOUTGET", "OPEN"},
        {"PUTFH OPEN ACCESS GETATTR LAYOUTGET", "OPEN"},
        {"PUTFH LAYOUTRETURN OPEN_DOWNGRADE", "OPEN_DOWNGRADE"},
        {"PUTFH SETATTR GETATTR", "SETATTR"},
        {"PUTFH WRITE GETATTR", "WRITE"},
        {"PUTFH SETATTR DELEGRETURN", "DELEGRETURN"},
        {"PUTFH SETATTR GETATTR DELEGRETURN", "DELEGRETURN"},
        {"PUTFH LAYOUTRETURN SETATTR GETATTR DELEGRETURN", "DELEGRETURN"},
        {"PUTFH GETATTR RENEW", "GETATTR"},
        {"PUTFH LOOKUP GETATTR", "LOOKUP"},
        {"PUTFH GETFH RENEW", "GETFH"},
        {"PUTFH LAYOUTCOMMIT GETATTR", "LAYOUTCOMMIT"},
        {"PUTFH ALLOCATE GETATTR", "ALLOCATE"},
        {"PUTFH DEALLOCATE GETATTR", "DEALLOCATE"},
        {"PUTFH DEALLOCATE ALLOCATE GETATTR", "DEALLOCATE"},
        {"PUTFH SAVEFH PUTFH COPY COMMIT", "COPY"},
        {"PUTFH SAVEFH PUTFH CLONE GETATTR", "CLONE"},
        {"PUTFH SETXATTR GETATTR", "SETXATTR"},
        {"PUTFH REMOVEXATTR GETATTR", "REMOVEXATTR"},
    };
    for (const auto& [names, purpose] : purposes) {
        std::vector<Xdr> operations{sequence()};
        std::istringstream words(names);
        for (std::string name; words >> name;)
            operations.push_back(
                std::ranges::find(samples, name, &NamedOperations::value_type::first)->second);
        EXPECT_EQ(main_of(operations), purpose) << names;
    }
}

TEST(Compound, HeadThatEndsInsideALongSetattrIsEnough) {
    const Xdr set_label = op(34, {stateid, bitmap}).opaque(std::string(2048, 'l'));
    EXPECT_EQ(operation_name(decode_head({sequence(), file, set_label, getattr}).procedure), "SETATTR");
}

TEST(Compound, StepsOverEveryOperation) {
    for (const auto& [name, operation] : every_operation()) {
        EXPECT_EQ(listed(decode({operation, savefh, getattr})), name + " SAVEFH GETATTR");
        EXPECT_EQ(main_of({operation}), name);
    }
}

TEST(Compound, GivesTheMinorVersion) {
    for (const std::uint32_t minor : {0U, 1U, 2U}) {
        EXPECT_EQ(checked_call(compound_call({file, getattr}, minor)).minor_version, minor);
    }
}

TEST(Compound, FindsTheMainOperationBeyondAFullList) {
    std::vector<Xdr> operations(20, lookup);
    operations.push_back(create);
    EXPECT_EQ(main_of(operations), "CREATE");
    EXPECT_EQ(decode(operations).operations.count, OperationList::capacity);
}

TEST(Compound, HeadThatEndsInsideTheMainOperationIsEnough) {
    const RpcCallHeader call = decode_head({sequence(), file, write_op(4096), getattr});
    EXPECT_EQ(operation_name(call.procedure), "WRITE");
    EXPECT_EQ(listed(call), "SEQUENCE PUTFH WRITE");
    EXPECT_EQ(call.slot_fingerprint, decode({sequence(), file, write_op(1), getattr}).slot_fingerprint);
}

TEST(Compound, HeadThatEndsEarlierIsTruncated) {
    const Xdr long_lookup = op(15).opaque(std::string(255, 'n'));
    const RpcCallHeader call = decode_head({sequence(), directory, long_lookup, long_lookup, getattr});
    EXPECT_EQ(operation_name(call.procedure), "(truncated)");
    EXPECT_EQ(listed(call), "SEQUENCE PUTFH LOOKUP LOOKUP");
    EXPECT_EQ(call.slot_fingerprint, 0U);
    EXPECT_FALSE(call.file_handle_hash);
}

TEST(Compound, UnknownOperationEndsTheWalk) {
    EXPECT_EQ(listed(decode({file, op(200), getattr})), "PUTFH 200");
    EXPECT_EQ(main_of({file, op(200), getattr}), "200");
    for (const std::uint32_t number : {0U, 2U, 10044U, 0x10026U, 0xfffffffeU, 0xffffffffU}) {
        EXPECT_EQ(main_of({file, op(number)}), "ILLEGAL") << number;
    }
}

TEST(Compound, HostileCountsStopAtTheEndOfTheBytes) {
    EXPECT_EQ(main_of({op(9).u32(0xffffffff), close_op}), "(truncated)");
    EXPECT_EQ(main_of({op(22).u32(0xffffffff), close_op}), "(truncated)");
    const Xdr endless = rpc_call(xid, program::nfs, 4, 1).opaque("").words({0, 0xffffffff}).append(getattr);
    EXPECT_EQ(checked_call(endless).procedure.operation, Procedure::truncated_operation);
}

TEST(Compound, HandleIsTheCurrentOneAtTheMainOperation) {
    const auto hash = checked_call(rpc_call(xid, program::nfs, 3, 1).opaque("file")).file_handle_hash;
    ASSERT_TRUE(hash);
    EXPECT_EQ(decode({sequence(), file, getattr}).file_handle_hash, hash);
    EXPECT_EQ(decode({directory, savefh, file, rename_op}).file_handle_hash, hash);
    EXPECT_EQ(decode({file, close_op, directory, getattr}).file_handle_hash, hash);
    EXPECT_EQ(decode({file, savefh, directory, restorefh, close_op}).file_handle_hash, hash);
    EXPECT_NE(decode({directory, getattr}).file_handle_hash, hash);
    EXPECT_FALSE(decode({file, putrootfh, getattr}).file_handle_hash);
}

TEST(Compound, FingerprintCoversSessionSlotSequenceAndOperations) {
    const auto fingerprint = [](const Xdr& first, const Xdr& last) {
        return decode({first, file, last}).slot_fingerprint;
    };
    const std::uint64_t original = fingerprint(sequence(3, 9, 's', 5), getattr);
    EXPECT_NE(original, 0U);
    EXPECT_EQ(fingerprint(sequence(3, 9, 's', 63), getattr), original);
    EXPECT_NE(fingerprint(sequence(4, 9, 's', 5), getattr), original);
    EXPECT_NE(fingerprint(sequence(3, 10, 's', 5), getattr), original);
    EXPECT_NE(fingerprint(sequence(3, 9, 't', 5), getattr), original);
    EXPECT_NE(fingerprint(sequence(3, 9, 's', 5), close_op), original);
    EXPECT_EQ(fingerprint(putrootfh, getattr), 0U);
}

TEST(Compound, SequenceTellsOfItsSlots) {
    const SlotUse use = decode({sequence(3, 9, 's', 12), getattr}).slot_use.value();
    EXPECT_EQ(use.highest_in_use, 12U);
    EXPECT_EQ(use.session, decode({sequence(4, 8, 's', 9), getattr}).slot_use.value().session);
    EXPECT_NE(use.session, decode({sequence(3, 9, 't', 12), getattr}).slot_use.value().session);
    EXPECT_FALSE(decode({putrootfh, getattr}).slot_use);
}

TEST(Compound, KerberosBodiesDecodeUnlessEncrypted) {
    const Xdr body = compound(2, {sequence(), file, write_op(5), getattr});
    const auto call_with = [](GssService service, const Xdr& arguments) {
        return checked_call(
            rpc_call(xid, program::nfs, 4, 1, auth_gss(service), gss_verifier()).append(arguments));
    };
    EXPECT_EQ(listed(call_with(GssService::krb5, body)), "SEQUENCE PUTFH WRITE GETATTR");
    EXPECT_EQ(listed(call_with(GssService::krb5i, with_integrity(body))), "SEQUENCE PUTFH WRITE GETATTR");

    const RpcCallHeader sealed = call_with(GssService::krb5p, with_integrity(body));
    EXPECT_EQ(sealed.protection, BodyProtection::privacy);
    EXPECT_EQ(operation_name(sealed.procedure), "(encrypted)");
    EXPECT_EQ(listed(sealed), "");
    EXPECT_FALSE(sealed.minor_version);
}

TEST(BackChannel, IsKnownByDirectionOrByItsUsualNumbers) {
    const auto name = [](const Xdr& message, bool on_back_channel) {
        const Procedure called = checked_call(message, on_back_channel).procedure;
        return program_name(called) + " " + procedure_name(called);
    };
    EXPECT_EQ(name(rpc_call(xid, program::callback, 1, 0), false), "nfs_cb CB_NULL");
    EXPECT_EQ(name(rpc_call(xid, program::callback, 4, 1), false), "nfs_cb CB_COMPOUND");
    EXPECT_EQ(name(rpc_call(xid, program::unknown, 1, 1), true), "nfs_cb CB_COMPOUND");
    EXPECT_EQ(name(rpc_call(xid, program::callback, 2, 1), false), "1073741824 1");
    EXPECT_EQ(name(rpc_call(xid, program::callback, 1, 2), false), "1073741824 2");
}

TEST(BackChannel, HasOperationsOfItsOwn) {
    const auto callback = [](const std::vector<Xdr>& operations) {
        return checked_call(rpc_call(xid, program::callback, 1, 1).append(cb_compound(operations)));
    };
    for (const auto& [name, operation] : callback_operations()) {
        const RpcCallHeader call = callback({cb_sequence, operation, cb_sequence});
        EXPECT_EQ(listed(call), "CB_SEQUENCE " + name + " CB_SEQUENCE");
        EXPECT_EQ(operation_name(call.procedure), name);
        EXPECT_EQ(call.minor_version, 1U);
        EXPECT_NE(call.slot_fingerprint, 0U);
    }
    EXPECT_EQ(operation_name(callback({cb_sequence, op(7)}).procedure), "CB_PUSH_DELEG");
}

TEST(Compound, CorruptedCallsAgreeWithTheirPrefixes) {
    std::mt19937 random(1);
    const NamedOperations samples = every_operation();
    const auto any = [&] { return samples[random() % samples.size()].second; };
    for (int round = 0; round < 1000; ++round) {
        const auto bytes = compound(1, {sequence(), any(), any(), any()}).bytes();
        std::string body(bytes.begin(), bytes.end());
        for (int flip = 0; flip < 3; ++flip) body[random() % body.size()] = static_cast<char>(random());
        EXPECT_EQ(checked_call(rpc_call(xid, program::nfs, 4, 1).fixed(body)).xid, xid);
    }
}

}  // namespace
}  // namespace rpcscope::test
