#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "source/live/quota_watch.h"
#include "unit/output/scratch_directory.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

TEST(Mounts, AreFoundByDeviceIdAndPath) {
    const MountTable table(
        "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
        "21 20 8:17 /home /mnt/bound rw - xfs /dev/sdb1 rw\n"
        "22 20 8:17 / /srv/my\\040export rw shared:2 master:3 - xfs /dev/sdb1 rw\n"
        "damaged\n");
    EXPECT_EQ(*table.of_device(8 << 20 | 17)->point, "/srv/my export");
    EXPECT_EQ(*table.with_id(21)->source, "/dev/sdb1");
    EXPECT_EQ(table.holding("/mnt/bound/file")->id, 21U);
    EXPECT_EQ(table.holding("/mnt/boundless")->id, 20U);
    EXPECT_EQ(table.of_device(9), nullptr);
}

struct GroupFiles {
    std::string type;
    std::string membership;
    std::vector<std::pair<std::string, std::string>> limit;
    std::string counter;
    int units_per_millisecond;
};

using Quotas = ScratchDirectory;

TEST_F(Quotas, AreFoundAboveTheGroupInEitherVersion) {
    const std::array versions{
        GroupFiles{"cgroup none rw,cpu,cpuacct",
                   "0::/\n3:cpu,cpuacct:/slice/nfs\n",
                   {{"cpu.cfs_quota_us", "25000\n"}, {"cpu.cfs_period_us", "100000\n"}},
                   "throttled_time",
                   1'000'000},
        GroupFiles{
            "cgroup2 none rw", "0::/slice/nfs\n", {{"cpu.max", "25000 100000\n"}}, "throttled_usec", 1000}};
    for (const GroupFiles& files : versions) {
        std::filesystem::create_directories(path("slice/nfs"));
        put("slice/nfs/cpu.max", "max 100000\n");
        put("slice/nfs/cpu.cfs_quota_us", "-1\n");
        for (const auto& [name, content] : files.limit) put("slice/" + name, content);
        QuotaWatch watch(MountTable("30 20 0:26 / " + path(".") + " rw - " + files.type + "\n"));
        const std::array members{QuotaWatch::Member{7, files.membership}};
        const auto look_after = [&](int milliseconds) {
            std::ofstream(path("slice/cpu.stat"))
                << "nr_periods 9\n"
                << files.counter << ' ' << milliseconds * files.units_per_millisecond << '\n';
            return watch.look(members, Time{});
        };
        EXPECT_TRUE(look_after(900).empty());
        EXPECT_TRUE(look_after(900).empty());
        const CpuThrottled throttled = look_after(1200).at(0);
        EXPECT_EQ(*throttled.group, "/slice");
        EXPECT_EQ(throttled.quota, 25ms);
        EXPECT_EQ(throttled.period, 100ms);
        EXPECT_EQ(throttled.throttled, 300ms);
    }
}

TEST_F(Quotas, AreCountedOnceForAllProcessesOfAContainer) {
    put("cpu.max", "25000 100000\n");
    QuotaWatch watch(MountTable("30 20 0:26 / " + path(".") + " rw - cgroup2 none rw\n"));
    const std::array members{QuotaWatch::Member{7, "0::/\n"}, QuotaWatch::Member{8, "0::/\n"}};
    std::ofstream(path("cpu.stat")) << "throttled_usec 1000\n";
    watch.look(members, Time{});
    std::ofstream(path("cpu.stat")) << "throttled_usec 3000\n";
    const std::vector<CpuThrottled> events = watch.look(members, Time{});
    ASSERT_EQ(events.size(), 1U);
    EXPECT_EQ(*events.front().group, "/");
    EXPECT_EQ(events.front().throttled, 2ms);
}

}  // namespace
}  // namespace rpcscope::source
