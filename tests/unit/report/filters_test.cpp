#include <gmock/gmock.h>

#include "report/aggregate/aggregate.h"
#include "unit/report/sample_calls.h"

namespace rpcscope::samples {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Call afs_call(const Procedure& procedure, std::optional<Fid> fid) {
    Call made = call(procedure, 1ms);
    made.status = {Status::Table::rx, 0};
    made.fid = fid;
    if (fid) made.object = fid->volume;
    return made;
}

Report filtered(const Filters& filters, const std::vector<Call>& calls) {
    Aggregate aggregate(filters);
    for (const Call& each : calls) aggregate.on_call(each);
    return aggregate.build(facts());
}

constexpr Procedure encrypted_afs{.protocol = Protocol::rx, .form = Procedure::Form::encrypted, .program = 1};

TEST(FilterWarnings, EncryptedCallsThatMightHaveMatchedAreCounted) {
    const std::vector<Call> calls{afs_call(fetch_data, Fid{7, 2, 4}), afs_call(encrypted_afs, Fid{8, 2, 4}),
                                  afs_call(encrypted_afs, std::nullopt)};
    const Report some = filtered({.volumes = {"7"}, .volume_ids = {7}}, calls);
    EXPECT_EQ(some.totals.calls, 1U);
    EXPECT_THAT(some.warnings,
                ElementsAre(HasSubstr("encryption hides what the filters ask about in 1 call,")));
    EXPECT_THAT(filtered({.procedures = {"StoreData64"}}, calls).warnings,
                ElementsAre(testing::AllOf(HasSubstr("--procedure StoreData64 matched none of 3 calls"),
                                           HasSubstr("in 2 calls"), HasSubstr("--uprobes"))));
    EXPECT_THAT(filtered({.uids = {0}}, calls).warnings,
                ElementsAre("--uid 0 matched none of 3 calls: none has a uid, which only AUTH_SYS sends"));
}

TEST(FilterWarnings, AServiceThatCouldNeverMatchIsNotBlamedOnEncryption) {
    Procedure ptserver = encrypted_afs;
    ptserver.program = 73;
    const std::vector<Call> calls{afs_call(fetch_data, Fid{7, 2, 4}), afs_call(ptserver, std::nullopt)};
    EXPECT_THAT(filtered({.volumes = {"7"}, .volume_ids = {7}}, calls).warnings, testing::IsEmpty());
    EXPECT_THAT(filtered({.procedures = {"FetchData64"}}, calls).warnings, testing::IsEmpty());
}

TEST(FilterWarnings, KerberosPrivacyHidesTheExportButNotAVersion3Procedure) {
    Call sealed = call(lookup3, 1ms);
    sealed.has_privacy = true;
    EXPECT_THAT(filtered({.exports = {1}}, {sealed}).warnings, ElementsAre(HasSubstr("encryption hides")));
    EXPECT_THAT(filtered({.procedures = {"nfs3 READ"}}, {sealed}).warnings,
                ElementsAre("--procedure 'nfs3 READ' matched none of 1 call"));
}

std::vector<Call> getattrs_of_which_stale(std::size_t all, std::size_t stale) {
    std::vector<Call> calls(all, call(getattr3, 1ms));
    for (std::size_t index = 0; index < stale; ++index) {
        calls[index].status.code = 70;
        calls[index].start += index * 1s;
    }
    return calls;
}

TEST(FilteredFindings, AFilterOnStatusMakesNoStormAndHidesNone) {
    const Filters errors{.statuses = {"ESTALE"}};
    EXPECT_THAT(filtered(errors, getattrs_of_which_stale(2000, 3)).finding_ids(), testing::IsEmpty());
    EXPECT_THAT(filtered(errors, getattrs_of_which_stale(2000, 200)).finding_ids(),
                ElementsAre("error_storm"));
}

TEST(FilteredFindings, RetransmissionsAreSetAgainstAllOfThePeersCalls) {
    const auto ids_with = [](std::size_t other_calls) {
        Aggregate aggregate({.procedures = {"LOOKUP"}});
        aggregate.on_call(call(lookup3, 1ms));
        for (std::size_t index = 0; index < other_calls; ++index) aggregate.on_call(call(getattr3, 1ms));
        for (int index = 0; index < 50; ++index)
            aggregate.on_retransmission({Retransmission::Kind::tcp_retransmit, flow_from("192.0.2.7")});
        return aggregate.build(facts()).finding_ids();
    };
    EXPECT_THAT(ids_with(1), ElementsAre("packet_loss"));
    EXPECT_THAT(ids_with(10000), testing::IsEmpty());
}

TEST(ObjectFilter, TakesAFidOrItsVolume) {
    const std::vector<Call> calls{afs_call(fetch_data, Fid{7, 2, 4}), afs_call(fetch_data, Fid{7, 2, 5})};
    EXPECT_EQ(filtered({.objects = {"7.2.4"}}, calls).totals.calls, 1U);
    EXPECT_EQ(filtered({.objects = {"7"}}, calls).files.size(), 2U);
}

TEST(SubjectTables, ManyUsersAndFilesStillAddUp) {
    std::vector<Call> calls(5000, call(getattr3, 1ms));
    for (std::uint32_t index = 0; index < calls.size(); ++index)
        calls[index].uid = calls[index].object = index;
    calls.back().phases[Phase::cpu] = 1s;
    const Report report = filtered({}, calls);
    EXPECT_EQ(report.users.front().id, 4999U);
    EXPECT_EQ(report.users.back().id, std::nullopt);
    EXPECT_EQ(report.users.back().statuses.at("NFS3_OK"), 5000 - SubjectTables::max_rows);
    EXPECT_EQ(report.files.back().figures.calls, 5000 - SubjectTables::max_rows);
}

}  // namespace
}  // namespace rpcscope::samples
