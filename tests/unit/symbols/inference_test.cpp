#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <set>

#include "symbols/code/calls.h"
#include "symbols/function_ranges.h"
#include "symbols/inferred_names.h"
#include "symbols/rxgen_dispatcher.h"
#include "symbols/symbol_table.h"
#include "unit/symbols/survey.h"
#include "unit/symbols/target.h"

namespace rpcscope {
namespace {

using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

constexpr const char* libganesha = "/usr/lib/ganesha/libganesha_nfsd.so";
constexpr const char* dafileserver = "/usr/lib/openafs/dafileserver";
const RxService fixture_service{{130, "Fetch"}, {131, "Store"}, {132, "Remove"},   {133, "Count"},
                                {134, "Link"},  {135, "Probe"}, {65538, "Store64"}};

std::vector<char> bytes_of(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::string fixture_source_line(std::uint32_t number) {
    std::ifstream source(SOURCE_DIRECTORY "/logging_program.c");
    std::string line;
    for (std::uint32_t read = 0; read < number; ++read) std::getline(source, line);
    return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

class StrippedFixture : public testing::TestWithParam<const char*> {
  protected:
    /// The inferred names, by the symbols of their functions.
    std::map<std::string, std::string> names_with(const std::vector<RxService>& services) {
        const auto file = ElfFile::from_path(stripped);
        const auto truth = ElfFile::from_path(unstripped);
        SymbolTable table(std::array<const ElfFile*, 1>{truth.get()});
        InferredNames names(*file, services);
        std::map<std::string, std::string> found;
        for (const AddressRange& extent : read_function_ranges(*file, true)) {
            const std::string name = names.function(extent).name;
            if (!name.empty() && table.find(extent.start)->name != name)
                found[table.find(extent.start)->name] = name;
        }
        return found;
    }

    std::string unstripped = fixture(GetParam());
    std::string stripped = unstripped + ".stripped";
};

TEST_P(StrippedFixture, NamesTheFunctionsThatAreCertain) {
    std::vector<std::string> named;
    for (const SurveyedFunction& function : survey_functions(stripped, unstripped)) {
        if (function.symbol == "verifies_a_lock") {
            EXPECT_EQ(function.source_file, "logging_program.c");
        } else if (function.symbol == "has_only_a_headers_name") {
            EXPECT_EQ(function.source_file, "");
        }
        if (function.inferred.empty()) continue;
        EXPECT_EQ(function.inferred, function.symbol);
        named.push_back(function.inferred);
    }
    EXPECT_THAT(named, UnorderedElementsAre(
                           "takes_two_locks", "asserts_a_lock", "logs_after_an_unchecked_lock",
                           "logs_something_else_after_a_failure", "warns", "has_a_shared_name_and_its_own"));
}

TEST_P(StrippedFixture, FindsTheLineOfEachCheckedLockAndOfNoOther) {
    std::set<std::string> sites;
    std::set<std::string> without;
    for (const SurveyedLock& lock : survey_locks(stripped, unstripped)) {
        const LockSource& site = lock.site;
        if (!site.file) {
            without.insert(lock.symbol);
            continue;
        }
        EXPECT_EQ(*site.file, "logging_program.c");
        sites.insert((site.expression ? *site.expression : "?") + " in " +
                     (site.function ? *site.function : "?") + ": " + fixture_source_line(site.line));
    }
    EXPECT_THAT(
        sites,
        UnorderedElementsAre(
            "entry->content_lock in takes_two_locks: LOGGED(pthread_rwlock_wrlock, &entry->content_lock);",
            "parent->attribute_lock in takes_two_locks: LOGGED(pthread_mutex_lock, "
            "&(parent->attribute_lock));",
            "? in ?: VERIFY(pthread_mutex_lock(&table_mutex) == 0);",
            "entry->attribute_lock in asserts_a_lock: ASSERT(pthread_mutex_lock(&entry->attribute_lock) == "
            "0);"));
    EXPECT_THAT(without,
                UnorderedElementsAre("logs_after_an_unchecked_lock", "logs_something_else_after_a_failure",
                                     "asserts_something_else_after_a_failure"));
}

TEST_P(StrippedFixture, NamesTheHandlersOfTheServiceThatFits) {
    const RxService other{{130, "Wrong"}, {131, "Wrong"}, {500, "Wrong"}};
    EXPECT_THAT(names_with({other, fixture_service}),
                UnorderedElementsAre(Pair("serve_fetch", "Fetch"), Pair("serve_store", "Store"),
                                     Pair("serve_remove", "Remove"), Pair("serve_link", "Link"),
                                     Pair("serve_store64", "Store64")));
    EXPECT_THAT(names_with({other}), testing::IsEmpty());
    EXPECT_THAT(names_with({fixture_service, fixture_service}), testing::IsEmpty());
}

TEST_P(StrippedFixture, SurvivesDamage) {
    const std::vector<char> original = bytes_of(stripped);
    const std::vector<AddressRange> functions = read_function_ranges(*ElfFile::from_path(stripped), true);
    const std::vector<SurveyedLock> locks = survey_locks(stripped, unstripped);
    const std::vector<RxService> services{fixture_service};
    std::mt19937 random(1);  // NOLINT(*-msc*,*-random-generator-seed): a failure must come again.
    int names_left = 0;
    for (int round = 0; round < 80; ++round) {
        std::vector<char> bytes = original;
        for (int count = 0; count <= round % 40; ++count)
            bytes[random() % bytes.size()] = static_cast<char>(random());
        const auto file = ElfFile::from_memory(std::move(bytes));
        if (!file) continue;
        InferredNames names(*file, services);
        for (const AddressRange& extent : functions) {
            const std::string name = names.function(extent).name;
            EXPECT_TRUE(std::ranges::all_of(name, [](char letter) { return letter > ' '; })) << name;
            names_left += name.empty() ? 0 : 1;
        }
        for (const SurveyedLock& lock : locks) {
            names.lock_site(*find_range(functions, lock.return_address - 1), lock.return_address);
        }
    }
    EXPECT_GT(names_left, 100);
}

TEST_P(StrippedFixture, GivesNoNameOnceTheFileIsTruncated) {
    ScratchDirectory directory;
    const std::string path = directory.add(std::string(GetParam()) + ".stripped", "server");
    const auto file = ElfFile::from_path(path);
    const std::vector<AddressRange> functions = read_function_ranges(*file, true);
    InferredNames names(*file, {});
    std::filesystem::resize_file(path, 0);
    ASSERT_FALSE(functions.empty());
    for (const AddressRange& extent : functions) EXPECT_EQ(names.function(extent).name, "");
}

INSTANTIATE_TEST_SUITE_P(Builds, StrippedFixture,
                         testing::Values("logging_x86_64", "logging_arm64", "logging_fixed_address"),
                         [](const auto& build) { return build.param; });

TEST(Inference, DecodesRandomBytesWithinTheirBounds) {
    std::mt19937 random(2);  // NOLINT(*-msc*,*-random-generator-seed): a failure must come again.
    const auto file = ElfFile::from_path(fixture("logging_arm64"));
    for (const unsigned processor : {EM_X86_64, EM_AARCH64}) {
        const auto decoder = code::Decoder::for_machine(processor);
        const auto image = code::Image::of(*file);
        code::Machine machine(*image);
        int decoded = 0;
        for (int round = 0; round < 30'000; ++round) {
            std::vector<std::uint8_t> bytes(random() % 16);
            std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
            const auto instruction = decoder->decode(bytes, 0x1000);
            if (!instruction) continue;
            ++decoded;
            ASSERT_TRUE(instruction->length > 0 && instruction->length <= bytes.size());
            machine[random() % code::register_count] = code::Value::of(random() % 0x1000);
            machine.execute(*instruction);
        }
        EXPECT_GT(decoded, 10'000);
    }
}

TEST(Inference, StopsWhenTheAllowanceIsUsedUp) {
    const auto file = ElfFile::from_path(fixture("logging_x86_64"));
    const auto image = code::Image::of(*file);
    const AddressRange function = read_function_ranges(*file, true).at(0);
    const auto ignore = [](const code::Instruction&, const code::Machine&) {};
    ASSERT_TRUE(code::for_each_call(*image, function, ignore));
    EXPECT_FALSE(code::for_each_call(*image, {function.start, ~std::uint64_t{0}}, ignore));
    ASSERT_EQ(find_rxgen_dispatchers(*file, *image).size(), 1U);

    image->spend(code::Image::most_steps);
    EXPECT_FALSE(code::for_each_call(*image, function, ignore));
    EXPECT_THAT(find_rxgen_dispatchers(*file, *image), testing::IsEmpty());
}

/// Debian's own builds, which the live tests run too.
class PackagedServers : public testing::Test {
  protected:
    void SetUp() override {
        const bool are_installed =
            std::filesystem::exists(libganesha) && std::filesystem::exists(dafileserver);
        if (!are_installed && std::getenv("CI") == nullptr) GTEST_SKIP() << "run scripts/setup labs afs";
    }
};

TEST_F(PackagedServers, InferredNamesAgreeWithTheExportedOnes) {
    for (const auto& [path, fewest] : {std::pair(libganesha, 80), std::pair(NTIRPC_LIBRARY, 40)}) {
        int checked = 0;
        int right = 0;
        for (const SurveyedFunction& function : survey_functions(path, path)) {
            if (function.symbol.empty() || function.inferred.empty()) continue;
            ++checked;
            right += function.inferred == function.symbol ? 1 : 0;
        }
        EXPECT_GE(checked, fewest) << path;
        EXPECT_GE(100 * right, 98 * checked) << path;
    }
}

TEST_F(PackagedServers, NearlyEveryAcquisitionHasASite) {
    for (const char* path : {libganesha, dafileserver}) {
        const std::vector<SurveyedLock> locks = survey_locks(path, path);
        const auto found =
            std::ranges::count_if(locks, [](const auto& lock) { return lock.site.file != nullptr; });
        EXPECT_GT(locks.size(), 400U) << path;
        EXPECT_GE(100 * found, 90 * std::ssize(locks)) << path;
    }
}

TEST_F(PackagedServers, TheFileserversDispatcherHasAHandlerForEachOpcode) {
    const auto dispatchers = find_rxgen_dispatchers(*ElfFile::from_path(dafileserver));
    ASSERT_EQ(dispatchers.size(), 1U);
    std::vector<std::uint32_t> opcodes;
    for (const RxgenCase& each : dispatchers[0].cases) {
        EXPECT_NE(each.handler, 0U) << each.opcode;
        if (each.opcode > 163) opcodes.push_back(each.opcode);
    }
    EXPECT_EQ(dispatchers[0].cases.size(), 42U);
    EXPECT_THAT(opcodes, ElementsAre(220, 65536, 65537, 65538, 65539, 65540, 65541, 65542));
}

}  // namespace
}  // namespace rpcscope
