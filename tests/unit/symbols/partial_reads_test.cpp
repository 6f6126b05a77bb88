#include <array>

#include "symbols/call_frames.h"
#include "symbols/function_ranges.h"
#include "symbols/symbol_table.h"
#include "unit/symbols/target.h"

namespace rpcscope {
namespace {

/// This program, which has many thousands of functions.
std::unique_ptr<ElfFile> large_file() {
    return ElfFile::from_path("/proc/self/exe");
}

std::string symbol_at(SymbolTable& table, std::uint64_t address) {
    const Symbol* symbol = table.find(address);
    return symbol != nullptr ? symbol->name : "";
}

std::optional<std::uint64_t> start_of(CallFrames& frames, std::uint64_t address) {
    const auto function = frames.function_at(address);
    return function ? std::optional(function->start) : std::nullopt;
}

TEST(PartialReads, FindTheFunctionsThatTheWholeSectionHas) {
    const auto file = ElfFile::from_path(fixture("blocked_program"));
    ASSERT_TRUE(FrameIndex::of(*file));
    const std::vector<AddressRange> functions = read_function_ranges(*file, true);
    ASSERT_FALSE(functions.empty());
    CallFrames frames(*file, FrameSection::eh_frame);
    for (const AddressRange& function : functions) {
        for (const std::uint64_t address :
             {function.start - 1, function.start, function.end - 1, function.end}) {
            const AddressRange* expected = find_range(functions, address);
            EXPECT_EQ(start_of(frames, address), expected ? std::optional(expected->start) : std::nullopt);
            EXPECT_EQ(frames.rule_at(address).has_value(), expected != nullptr);
        }
    }
}

TEST(PartialReads, GiveTheSameSymbolAtFirstAsOnceThereIsAnIndex) {
    const auto file = large_file();
    const std::array<const ElfFile*, 1> files = {file.get()};
    const Elf64_Shdr* code = file->section(".text");
    SymbolTable asked_often(files);
    int named = 0;
    for (std::uint64_t offset = 0; offset < code->sh_size; offset += code->sh_size / 60) {
        SymbolTable asked_once(files);
        const std::string name = symbol_at(asked_once, code->sh_addr + offset);
        EXPECT_EQ(symbol_at(asked_often, code->sh_addr + offset), name);
        named += name.empty() ? 0 : 1;
    }
    EXPECT_GT(named, 30);
}

TEST(PartialReads, FindNothingOnceTheFileIsTruncated) {
    ScratchDirectory directory;
    const std::string path = directory.add("blocked_program", "server");
    const auto file = ElfFile::from_path(path);
    const std::uint64_t entry = file->header().e_entry;
    SymbolTable symbols(std::array<const ElfFile*, 1>{file.get()});
    CallFrames frames(*file, FrameSection::eh_frame);
    ASSERT_EQ(symbol_at(symbols, entry), "_start");
    ASSERT_EQ(start_of(frames, entry), entry);

    std::filesystem::resize_file(path, 0);
    EXPECT_EQ(symbol_at(symbols, entry), "_start");
    for (std::uint64_t address = entry + 1; address < entry + 32; ++address) {
        EXPECT_EQ(symbol_at(symbols, address), "");
        EXPECT_FALSE(frames.rule_at(address));
        EXPECT_FALSE(start_of(frames, address));
    }
}

}  // namespace
}  // namespace rpcscope
