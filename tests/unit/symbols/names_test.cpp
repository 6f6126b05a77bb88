#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/failure.h"
#include "symbols/debuginfod.h"
#include "symbols/display_name.h"
#include "symbols/offline_symbols.h"
#include "unit/symbols/target.h"

namespace rpcscope {
namespace {

using testing::Not;
using testing::Pointee;
using testing::StartsWith;

StackRef mutex_stack(const std::string& program, const SymbolSettings& settings = {}) {
    Symbolizer symbolizer(settings);
    Target target({program, "mutex"});
    symbolizer.load_process(target.pid);
    return stack_of(symbolizer, target.block());
}

/// The frame of server::worker, below the C library's two.
Frame worker_frame(const StackRef& stack) {
    return stack->frames.at(2);
}

TEST(DisplayName, IsTheNameInTheSource) {
    const std::vector<std::pair<const char*, const char*>> cases = {
        {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
        {"svc_run.isra.0.cold", "svc_run"},
        {"svc_run.constprop.3.part.1", "svc_run"},
        {"main.partition", "main.partition"},
        {"_ZNK4Pool4takeEPFviE.cold", "Pool::take"},
        {"_ZN4PoolclEi", "Pool::operator()"},
        {"_ZN12_GLOBAL__N_14reapEv", "(anonymous namespace)::reap"},
        {"_ZN12_GLOBAL__N_14lockE", "(anonymous namespace)::lock"},
        {"_ZZ4reapiE4lock", "reap(int)::lock"},
        {"_Z4takeIjEmT_", "take<unsigned int>"},
        {"_ZlsIiEbR4PoolT_", "operator<< <int>"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (const auto& [symbol, expected] : cases) EXPECT_EQ(display_name(symbol), expected);
}

TEST(Names, PreferThePublicAlias) {
    Symbolizer symbolizer({});
    void* library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    for (const char* name : {"free", "malloc", "write", "pthread_rwlock_wrlock", "pthread_cond_timedwait"}) {
        const Backtrace backtrace{{reinterpret_cast<std::uint64_t>(dlsym(library, name))}};
        EXPECT_EQ(folded(symbolizer.name_stack(static_cast<std::uint32_t>(getpid()), backtrace)), name);
    }
}

TEST(Names, OfAStrippedProgramAreItsFunctionsStarts) {
    const Frame named = worker_frame(mutex_stack(fixture("blocked_program")));
    ASSERT_EQ(named.name, "server::worker");
    EXPECT_TRUE(named.named && named.module->has_symbols);

    const StackRef stack = mutex_stack(fixture("blocked_program.stripped"));
    const Frame frame = worker_frame(stack);
    EXPECT_TRUE(stack->complete);
    EXPECT_EQ(frame.name,
              (std::ostringstream() << "blocked_program.stripped+0x" << std::hex << named.address).str());
    EXPECT_EQ(frame.address, named.address);
    EXPECT_FALSE(frame.named || frame.module->has_symbols);
    EXPECT_THAT(frame.module->build_id, testing::MatchesRegex("[0-9a-f]{40}"));
}

TEST(Names, ComeFromMiniDebugInfo) {
    EXPECT_THAT(folded(mutex_stack(fixture("blocked_program.mini"))), has_mutex_chain());
}

TEST(Names, ComeFromADebugLink) {
    EXPECT_THAT(folded(mutex_stack(fixture("blocked_program.linked"))), has_mutex_chain());
}

TEST(Names, ComeFromADebugDirectoryInEitherLayout) {
    for (const std::string& name : {std::string("any-name"), build_id_path()}) {
        ScratchDirectory directory;
        directory.add("blocked_program.debug", name);
        EXPECT_THAT(folded(mutex_stack(fixture("blocked_program.stripped"), {{directory.path()}})),
                    has_mutex_chain());
    }
}

TEST(Names, NeverComeFromAnotherBuild) {
    ScratchDirectory directory;
    directory.add("blocked_plain.debug", "blocked_program.debug");
    directory.add("blocked_plain.debug", build_id_path());
    const std::string program = directory.add("blocked_program.linked", "server");
    EXPECT_FALSE(worker_frame(mutex_stack(program, {{directory.path()}})).named);
}

TEST(Names, NeverComeFromADebugLinkWithAnotherChecksum) {
    ScratchDirectory directory;
    const std::string program = directory.add("blocked_plain.linked", "server");
    const std::string debug_file = directory.add("blocked_plain.debug", ".debug/blocked_plain.debug");
    ASSERT_THAT(folded(mutex_stack(program)), has_mutex_chain());
    std::ofstream(debug_file, std::ios::app) << 'x';
    EXPECT_THAT(folded(mutex_stack(program)), Not(testing::HasSubstr("server::")));
}

TEST(Names, SurviveAFifoOrATruncatedFileInPlaceOfTheDebugFile) {
    ScratchDirectory directory;
    ASSERT_EQ(mkfifo((directory.path() + "/blocked_program.debug").c_str(), 0600), 0);
    std::filesystem::resize_file(directory.add("blocked_program.debug", build_id_path()), 2000);
    const std::string program = directory.add("blocked_program.linked", "server");
    EXPECT_FALSE(worker_frame(mutex_stack(program, {{directory.path()}})).named);
}

TEST(Names, ComeFromDebuginfodOnlyWhenAsked) {
    unsetenv("DEBUGINFOD_URLS");
    EXPECT_THROW(require_debuginfod(), Failure);
    ScratchDirectory server;
    server.add("blocked_program.debug", "buildid/" + build_id_of("blocked_program") + "/debuginfo");
    const std::string cache = server.path() + "/cache";
    setenv("DEBUGINFOD_URLS", ("file://" + server.path()).c_str(), 1);
    setenv("DEBUGINFOD_CACHE_PATH", cache.c_str(), 1);
    ASSERT_NO_THROW(require_debuginfod());

    const std::string program = fixture("blocked_program.stripped");
    EXPECT_FALSE(worker_frame(mutex_stack(program)).named);
    EXPECT_FALSE(std::filesystem::exists(cache));
    EXPECT_THAT(folded(mutex_stack(program, {.use_debuginfod = true})), has_mutex_chain());
    unsetenv("DEBUGINFOD_URLS");
    unsetenv("DEBUGINFOD_CACHE_PATH");
}

TEST(Names, CanBeAddedLaterWithoutTheProcess) {
    const StackRef nameless = mutex_stack(fixture("blocked_program.stripped"));
    ScratchDirectory directory;
    directory.add("blocked_program.debug", "server.debug");
    OfflineSymbols symbols({{directory.path()}});

    const Frame frame = worker_frame(nameless);
    EXPECT_EQ(symbols.name(frame.module->build_id, frame.address), "server::worker");
    EXPECT_EQ(symbols.name(frame.module->build_id, 1), std::nullopt);
    EXPECT_EQ(symbols.name("../server", frame.address), std::nullopt);
    EXPECT_EQ(symbols.name("", frame.address), std::nullopt);

    const auto named = std::make_shared<const Stack>(symbols.name_frames(*nameless));
    EXPECT_THAT(folded(named), has_mutex_chain());
    EXPECT_EQ(worker_frame(named).module->path, frame.module->path);
}

TEST(Globals, AreNamedBySymbolAndOffset) {
    for (const char* program : {"blocked_program", "blocked_plain", "blocked_program.linked"}) {
        Symbolizer symbolizer({});
        Target target({fixture(program), "mutex"});
        target.block();
        EXPECT_THAT(symbolizer.name_global(target.pid, target.stats_lock),
                    Pointee(std::string("stats_lock")));
        EXPECT_THAT(symbolizer.name_global(target.pid, target.pool_lock),
                    Pointee(std::string("pool+0x40000")));
        EXPECT_EQ(symbolizer.name_global(target.pid, target.heap), nullptr);
        EXPECT_EQ(symbolizer.name_global(target.pid, target.registers.sp), nullptr);
    }
}

TEST(Globals, OfAStrippedProgramAreNamedByAddress) {
    Symbolizer symbolizer({});
    Target target({fixture("blocked_program.stripped"), "mutex"});
    const Label name = symbolizer.name_global(target.pid, target.block().pool_lock);
    const std::string prefix = "blocked_program.stripped+0x";
    ASSERT_THAT(name, Pointee(StartsWith(prefix)));
    EXPECT_EQ(symbolizer.name_global(target.pid, target.pool_lock), name);

    const std::uint64_t address = std::stoull(name->substr(prefix.size()), nullptr, 16);
    EXPECT_EQ(OfflineSymbols({{fixture("")}}).name(build_id_of("blocked_program"), address), "pool+0x40000");
}

}  // namespace
}  // namespace rpcscope
