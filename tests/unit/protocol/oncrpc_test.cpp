#include <gtest/gtest.h>

#include <random>
#include <string>

#include "protocol/names.h"
#include "unit/protocol/checked_decode.h"

namespace rpcscope::test {
namespace {

using oncrpc::ReplyContext;

const Procedure getattr3 = procedure(program::nfs, 3, 1);
const Procedure compound4 = procedure(program::nfs, 4, 1);
const std::string handle(32, 'h');

/// The status's name, with a mark in front if it is an error.
std::string outcome(const Xdr& reply, const std::optional<ReplyContext>& context) {
    const Status status = checked_reply(reply, context).status;
    return (is_error(status) ? "!" : "") + status_name(status).value();
}

std::string outcome_of(const Procedure& called, const Xdr& results,
                       BodyProtection protection = BodyProtection::none) {
    const Xdr verifier = protection == BodyProtection::none ? auth_none() : gss_verifier();
    return outcome(rpc_reply(xid, 0, verifier).append(results), ReplyContext{called, protection});
}

std::optional<std::uint32_t> hash_in(const Procedure& called, const Xdr& arguments) {
    return checked_call(rpc_call(xid, called.program, called.version, called.number).append(arguments))
        .file_handle_hash;
}

TEST(Preamble, TellsCallsFromReplies) {
    EXPECT_EQ(oncrpc::decode_preamble(Xdr{xid, 0}.bytes()).value().type, oncrpc::MessageType::call);
    EXPECT_EQ(oncrpc::decode_preamble(Xdr{xid, 1}.bytes()).value().type, oncrpc::MessageType::reply);
    EXPECT_EQ(oncrpc::decode_preamble(Xdr{xid, 1}.bytes()).value().xid, xid);
    EXPECT_FALSE(oncrpc::decode_preamble(Xdr{xid, 2}.bytes()));
    EXPECT_FALSE(oncrpc::decode_preamble(Xdr{xid}.bytes()));
}

TEST(Call, OtherMessagesAreRefused) {
    EXPECT_FALSE(oncrpc::decode_call(Xdr{xid, 1, 2, program::nfs, 3, 0}.bytes(), false));
    EXPECT_FALSE(oncrpc::decode_call(Xdr{xid, 0, 3, program::nfs, 3, 0}.bytes(), false));
}

TEST(Call, GivesHeaderFieldsAndUid) {
    const RpcCallHeader call = checked_call(rpc_call(xid, program::nfs, 3, 1, auth_sys(1000)).opaque(handle));
    EXPECT_EQ(call.xid, xid);
    EXPECT_EQ(call.procedure, getattr3);
    EXPECT_EQ(call.uid, 1000U);
    EXPECT_FALSE(call.minor_version);
    EXPECT_EQ(checked_call(rpc_call(xid, program::unknown, 1, 9, auth_sys(0))).uid, 0U);
    EXPECT_FALSE(checked_call(rpc_call(xid, program::nfs, 3, 0)).uid);
}

TEST(Call, UidIsNotReadFromBeyondTheCredential) {
    const Xdr credential = Xdr{1}.nested(Xdr{99}.opaque("client"));
    EXPECT_FALSE(checked_call(rpc_call(xid, program::nfs, 3, 0, credential)).uid);
}

TEST(Call, HandleHashIsFixedForAllTime) {
    // FNV-1a's published value for "foobar" is 0x85944171f73967e8.
    EXPECT_EQ(hash_in(getattr3, Xdr{}.opaque("foobar")), 0x85944171U ^ 0xf73967e8U);
}

TEST(Call, OneHandleHasOneHashInEveryProgram) {
    const Xdr counted = Xdr{}.opaque(handle);
    const auto hash = hash_in(getattr3, counted);
    ASSERT_TRUE(hash);
    EXPECT_EQ(hash_in(procedure(program::nfs, 2, 6), Xdr{}.fixed(handle).u32(5)), hash);
    EXPECT_EQ(hash_in(procedure(program::nfsacl, 2, 1), Xdr{}.fixed(handle)), hash);
    EXPECT_EQ(hash_in(procedure(program::nfsacl, 3, 2), counted), hash);

    const std::vector<std::pair<std::uint32_t, Xdr>> nlm_flags = {
        {1, {1}}, {2, {1, 1}}, {3, {1, 1}}, {4, {}}, {5, {1}}, {7, {1, 1}}, {20, {}}, {22, {1, 1}}};
    for (const auto& [number, flags] : nlm_flags) {
        const Xdr arguments = Xdr{}.opaque("cookie").append(flags).opaque("caller").append(counted);
        EXPECT_EQ(hash_in(procedure(program::nlm, 4, number), arguments), hash) << number;
    }
}

TEST(Call, OtherArgumentsAreNotHashed) {
    for (const Procedure& called : {procedure(program::nfs, 3, 0), procedure(program::nfs, 3, 22),
                                    procedure(program::mount, 3, 1), procedure(program::unknown, 3, 1)}) {
        EXPECT_FALSE(hash_in(called, Xdr{}.opaque(handle)));
    }
}

TEST(Call, GssServiceSetsTheProtection) {
    const Xdr arguments = Xdr{}.opaque(handle);
    const auto call_with = [](const Xdr& credential, const Xdr& body) {
        return checked_call(rpc_call(xid, program::nfs, 3, 1, credential, gss_verifier()).append(body));
    };
    const RpcCallHeader plain = call_with(auth_gss(GssService::krb5), arguments);
    EXPECT_EQ(plain.protection, BodyProtection::none);
    EXPECT_EQ(plain.file_handle_hash, hash_in(getattr3, arguments));
    EXPECT_FALSE(plain.uid);

    const RpcCallHeader signed_call = call_with(auth_gss(GssService::krb5i), with_integrity(arguments));
    EXPECT_EQ(signed_call.protection, BodyProtection::integrity);
    EXPECT_EQ(signed_call.file_handle_hash, plain.file_handle_hash);

    const RpcCallHeader sealed = call_with(auth_gss(GssService::krb5p), arguments);
    EXPECT_EQ(sealed.procedure, getattr3);
    EXPECT_FALSE(sealed.file_handle_hash);

    const RpcCallHeader strange = call_with(auth_gss(GssService{9}), arguments);
    EXPECT_EQ(strange.protection, BodyProtection::unknown);
    EXPECT_FALSE(strange.file_handle_hash);
}

TEST(Call, GssControlProceduresCarryNoArgumentsOfTheProgram) {
    for (const std::uint32_t control : {1U, 2U, 3U}) {
        const RpcCallHeader call = checked_call(
            rpc_call(xid, program::nfs, 4, 0, auth_gss(GssService::krb5p, control)).opaque("token"));
        EXPECT_EQ(call.protection, BodyProtection::gss_control);
        EXPECT_FALSE(operation_name(call.procedure));
    }
    EXPECT_EQ(outcome_of(getattr3, {13}, BodyProtection::gss_control), "SUCCESS");
}

TEST(Reply, OtherMessagesAreRefused) {
    EXPECT_FALSE(oncrpc::decode_reply(Xdr{xid, 0, 0, 0, 0, 0}.bytes(), std::nullopt));
    EXPECT_FALSE(oncrpc::decode_reply(Xdr{xid, 1, 2, 0, 0, 0}.bytes(), std::nullopt));
}

TEST(Reply, RpcErrorsNeedNoContext) {
    for (const auto& context : {std::optional<ReplyContext>{}, std::optional(ReplyContext{getattr3})}) {
        EXPECT_EQ(outcome({xid, 1, 1, 0, 2, 2}, context), "!RPC_MISMATCH");
        EXPECT_EQ(outcome({xid, 1, 1, 1, 5}, context), "!AUTH_TOOWEAK");
        EXPECT_EQ(outcome({xid, 1, 1, 1, 14}, context), "!RPCSEC_GSS_CTXPROBLEM");
        EXPECT_EQ(outcome(rpc_reply(xid, 2).words({3, 4}), context), "!PROG_MISMATCH");
        EXPECT_EQ(outcome(rpc_reply(xid, 3), context), "!PROC_UNAVAIL");
    }
    EXPECT_EQ(outcome(rpc_reply(xid).u32(2), std::nullopt), "(unknown)");
}

TEST(Reply, GivesTheProgramsOwnStatus) {
    EXPECT_EQ(outcome_of(procedure(program::nfs, 2, 4), {2}), "!NFSERR_NOENT");
    EXPECT_EQ(outcome_of(getattr3, {0}), "NFS3_OK");
    EXPECT_EQ(outcome_of(getattr3, {70}), "!NFS3ERR_STALE");
    EXPECT_EQ(outcome_of(compound4, {0}), "NFS4_OK");
    EXPECT_EQ(outcome_of(compound4, {10008}), "!NFS4ERR_DELAY");
    EXPECT_EQ(outcome_of(procedure(program::nfsacl, 2, 1), {0}), "NFS_OK");
    EXPECT_EQ(outcome_of(procedure(program::nfsacl, 3, 1), {10004}), "!NFS3ERR_NOTSUPP");
    EXPECT_EQ(outcome_of(procedure(program::mount, 3, 1), {13}), "!MNT3ERR_ACCES");
    EXPECT_EQ(outcome_of(procedure(program::nlm, 4, 2), Xdr{}.opaque("cookie").u32(0)), "NLM4_GRANTED");
    EXPECT_EQ(outcome_of(procedure(program::nlm, 1, 1), Xdr{}.opaque("").u32(1)), "!NLM_DENIED");
    EXPECT_EQ(outcome_of(procedure(program::nsm, 1, 2), {1, 7}), "!STAT_FAIL");
    EXPECT_EQ(outcome_of(procedure(program::rquota, 1, 1), {1}), "Q_OK");
    EXPECT_EQ(outcome_of(procedure(program::rquota, 2, 1), {2}), "!Q_NOQUOTA");
}

TEST(Reply, ResultsWithoutAStatusAreNotRead) {
    for (const Procedure& called :
         {procedure(program::nfs, 3, 0), procedure(program::nfs, 4, 0), procedure(program::nfs, 2, 3),
          procedure(program::nfs, 2, 7), procedure(program::nfs, 5, 1), procedure(program::mount, 3, 2),
          procedure(program::mount, 3, 3), procedure(program::mount, 3, 5), procedure(program::rpcbind, 2, 3),
          procedure(program::rpcbind, 4, 1), procedure(program::nlm, 4, 7), procedure(program::nlm, 4, 12),
          procedure(program::nlm, 4, 23), procedure(program::nsm, 1, 3), procedure(program::unknown, 1, 1)}) {
        EXPECT_EQ(outcome_of(called, {1, 1, 1}), "SUCCESS") << called.program << " " << called.number;
        EXPECT_EQ(outcome_of(called, {}), "SUCCESS");
    }
}

TEST(Reply, GssResultsAreUnwrappedOrUnknown) {
    EXPECT_EQ(outcome_of(getattr3, with_integrity({70}), BodyProtection::integrity), "!NFS3ERR_STALE");
    EXPECT_EQ(outcome_of(getattr3, with_integrity({}), BodyProtection::integrity), "(unknown)");
    EXPECT_EQ(outcome_of(getattr3, with_integrity({70}), BodyProtection::privacy), "(unknown)");
    EXPECT_EQ(outcome_of(getattr3, {70}, BodyProtection::unknown), "(unknown)");
}

TEST(Reply, SaysWhetherTheSlotWasLeftUnused) {
    const auto failed = [](std::uint32_t status, const Xdr& results, const Procedure& called = compound4) {
        return checked_reply(rpc_reply(xid).u32(status).opaque("tag").append(results), ReplyContext{called})
            .sequence_failed;
    };
    EXPECT_TRUE(failed(10063, {1, 53, 10063}));
    EXPECT_TRUE(failed(10021, {0}));
    EXPECT_TRUE(failed(10008, {1, 11, 10008}, {.form = Procedure::Form::nfs_callback, .number = 1}));
    EXPECT_FALSE(failed(0, {1, 53, 0}));
    EXPECT_FALSE(failed(2, {3, 53, 0}));
    EXPECT_FALSE(failed(10020, {1, 11, 10020}));
    EXPECT_TRUE(checked_reply({xid, 1, 1, 1, 14}, ReplyContext{compound4}).sequence_failed);
    EXPECT_FALSE(checked_reply({xid, 1, 1, 1, 14}, ReplyContext{getattr3}).sequence_failed);
}

TEST(RandomBytes, AgreeWithTheirPrefixes) {
    std::mt19937 random(2);
    const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
    const std::array programs{program::nfs, program::nlm, program::nfsacl, program::callback};
    for (int round = 0; round < 2000; ++round) {
        // Mostly small words, because a large one taken for a length ends the decoding at once.
        Xdr noise;
        for (int word = 0; word < 40; ++word) noise.u32(below(below(10) == 0 ? 0xffffffff : 1U << below(6)));
        const Procedure called = procedure(programs[below(programs.size())], 1 + below(4), below(3));
        const ReplyContext context{called, static_cast<BodyProtection>(below(5))};
        EXPECT_EQ(
            checked_call(Xdr{xid, 0, 2, called.program, called.version, called.number}.append(noise)).xid,
            xid);
        EXPECT_EQ(checked_reply(Xdr{xid, 1, below(2)}.append(noise), context).xid, xid);
    }
}

}  // namespace
}  // namespace rpcscope::test
