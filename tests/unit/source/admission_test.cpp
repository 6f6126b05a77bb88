#include "source/live/admission.h"

#include <gmock/gmock.h>

namespace rpcscope::source {
namespace {

std::vector<std::uint32_t> admitted_pids(const Admission& admission) {
    std::vector<std::uint32_t> pids;
    pids.reserve(admission.admitted.size());
    for (const Candidate& process : admission.admitted) pids.push_back(process.pid);
    return pids;
}

TEST(Admission, GuestsAreTracedOnlyWithoutAServer) {
    const Candidate guest{1, 1000, 1, Standing::guest, true};
    EXPECT_THAT(admitted_pids(admit({guest}, 10, false)), testing::ElementsAre(1));
    EXPECT_THAT(admitted_pids(admit({guest}, 10, true)), testing::IsEmpty());
    EXPECT_THAT(admitted_pids(admit({guest, {2, 999, 1, Standing::trusted}}, 10, false)),
                testing::ElementsAre(2));
}

TEST(Admission, RootComesFirstAndThenThoseAlreadyTraced) {
    const Admission admission =
        admit({{1, 999, 1, Standing::trusted}, {2, 999, 1, Standing::trusted, true}, {3}}, 2, false);
    EXPECT_THAT(admitted_pids(admission), testing::ElementsAre(3, 2));
    EXPECT_EQ(admission.passed_over.at(0).second, Refusal::no_room);
}

TEST(Admission, ManyUsersTogetherLeaveHalfOfTheTablesToRoot) {
    for (const auto& [threads, expected] : {std::pair(1U, 512U), std::pair(1024U, 8U)}) {
        std::vector<Candidate> crowd;
        for (std::uint32_t pid = 1; pid <= 1100; ++pid)
            crowd.push_back({pid, 100'000 + pid, threads, Standing::guest});
        EXPECT_EQ(admit(crowd, most_targets, false).admitted.size(), expected);
    }
}

}  // namespace
}  // namespace rpcscope::source
