#include <fmt/core.h>

#include <fstream>
#include <future>

#include "symbols/call_frames.h"
#include "symbols/function_ranges.h"
#include "symbols/symbol_worker.h"
#include "unit/symbols/target.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;

TEST(SymbolLimits, FilesShareAnAllowanceAndGiveItBack) {
    const auto allowance = std::make_shared<Allowance>(1 << 20, 2);
    const auto open = [&] { return ElfFile::from_path(fixture("blocked_program"), allowance); };
    auto first = open();
    const auto second = open();
    ASSERT_TRUE(first && second);
    EXPECT_FALSE(open());
    EXPECT_TRUE(first->may_hold(600 << 10));
    EXPECT_FALSE(second->may_hold(600 << 10));
    EXPECT_EQ(allowance->refusals(), 2);
    first.reset();
    EXPECT_TRUE(open());
    EXPECT_TRUE(second->may_hold(600 << 10));
}

TEST(SymbolLimits, AJobThatHangsIsLeftBehindAndStopsTheWorkUntilItEnds) {
    SymbolWorker worker({.for_one_job = {100ms, 1h}, .stuck_jobs = 1});
    std::promise<int> release;
    bool is_lost = false;
    EXPECT_FALSE(worker.run([answer = release.get_future().share()] { return answer.get(); }, is_lost));
    EXPECT_TRUE(is_lost);
    is_lost = false;
    EXPECT_FALSE(worker.run([] { return 1; }, is_lost));
    EXPECT_FALSE(is_lost);
    EXPECT_EQ(worker.allowance()->refusals(), 2);

    release.set_value(0);
    std::optional<int> answer;
    for (int tries = 0; tries < 6000 && !answer; ++tries) {
        std::this_thread::sleep_for(10ms);
        is_lost = false;
        answer = worker.run([] { return 7; }, is_lost);
    }
    EXPECT_EQ(answer, 7);
}

TEST(SymbolLimits, NoJobRunsOnceTheTimeIsSpent) {
    SymbolWorker worker({.for_one_job = {1h, 1h}, .at_once = 1ms, .thrift = 1'000'000'000});
    const auto nap = [] {
        std::this_thread::sleep_for(50ms);
        return 1;
    };
    bool is_lost = false;
    EXPECT_EQ(worker.run(nap, is_lost), 1);
    EXPECT_FALSE(worker.run(nap, is_lost));
    EXPECT_EQ(worker.allowance()->refusals(), 1);
}

TEST(SymbolLimits, AFileWithNoSectionsHasItsCallFramesAndBuildId) {
    ScratchDirectory directory;
    const std::string path = directory.add("blocked_program", "server");
    Elf64_Ehdr header = ElfFile::from_path(path)->header();
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    std::fstream(path).write(reinterpret_cast<const char*>(&header), sizeof header);

    const auto file = ElfFile::from_path(path);
    EXPECT_FALSE(file->has_symbol_table());
    EXPECT_EQ(file->build_id(), build_id_of("blocked_program"));
    EXPECT_TRUE(CallFrames(*file, FrameSection::eh_frame).rule_at(header.e_entry));
    EXPECT_EQ(file->allowance()->refusals(), 0);
}

TEST(SymbolLimits, CompressedCallFramesAreRead) {
    ScratchDirectory directory;
    const std::string path = directory.add("blocked_plain", "server");
    const std::vector<AddressRange> functions = read_function_ranges(*ElfFile::from_path(path), false);
    ASSERT_FALSE(functions.empty());
    // NOLINTNEXTLINE(*-env33-c,*-command-processor)
    ASSERT_EQ(std::system(fmt::format("objcopy --compress-debug-sections=zlib-gabi '{}'", path).c_str()), 0);

    const auto file = ElfFile::from_path(path);
    ASSERT_NE(file->section(".debug_frame")->sh_flags & SHF_COMPRESSED, 0);
    EXPECT_EQ(read_function_ranges(*file, false).size(), functions.size());
    EXPECT_TRUE(CallFrames(*file, FrameSection::debug_frame).rule_at(functions.back().start));
}

}  // namespace
}  // namespace rpcscope
