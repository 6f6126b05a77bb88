#include "unit/symbols/survey.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "symbols/display_name.h"
#include "symbols/function_ranges.h"
#include "symbols/inferred_names.h"
#include "symbols/symbol_table.h"

namespace rpcscope {
namespace {

std::unique_ptr<symbols::ElfFile> open_elf(const std::string& path) {
    auto file = symbols::ElfFile::from_path(path);
    if (!file) throw std::runtime_error("cannot read " + path);
    return file;
}

struct Build {
    Build(const std::string& path, const std::string& unstripped)
        : file(open_elf(path)), truth(open_elf(unstripped)) {}

    std::string symbol_at(std::uint64_t address) {
        const symbols::Symbol* symbol = table.find(address);
        return symbol != nullptr ? symbols::display_name(symbol->name) : "";
    }

    std::unique_ptr<symbols::ElfFile> file;
    std::unique_ptr<symbols::ElfFile> truth;
    symbols::SymbolTable table{std::array<const symbols::ElfFile*, 1>{truth.get()}};
    std::vector<symbols::AddressRange> functions = symbols::read_function_ranges(*file, true);
    symbols::InferredNames names{*file, {}};
};

bool is_acquisition(std::string_view line) {
    const std::size_t name = line.find("<pthread_");
    if (name == std::string_view::npos) return false;
    const std::string_view callee = line.substr(name + 1, line.find_first_of("@>", name) - name - 1);
    const bool is_call = line.find("\tcall") < name || line.find("\tbl\t") < name;
    return is_call && (callee == "pthread_mutex_lock" || callee == "pthread_rwlock_rdlock" ||
                       callee == "pthread_rwlock_wrlock");
}

std::vector<std::uint64_t> returns_from_acquisitions(const std::string& path, bool is_native) {
    // GNU's knows only this processor, and LLVM's does not name the imports of every library.
    const std::string program = is_native ? "objdump" : "${OBJDUMP:-llvm-objdump}";
    const std::string command = program + " --disassemble --no-show-raw-insn '" + path + "'";
    std::FILE* listing = popen(command.c_str(), "r");  // NOLINT(*-env33-c,*-command-processor)
    if (listing == nullptr) throw std::runtime_error("cannot run " + command);
    std::vector<std::uint64_t> addresses;
    std::array<char, 1024> line{};
    for (bool follows_call = false; std::fgets(line.data(), line.size(), listing) != nullptr;) {
        if (follows_call) addresses.push_back(std::strtoull(line.data(), nullptr, 16));
        follows_call = is_acquisition(line.data());
    }
    if (pclose(listing) != 0) throw std::runtime_error("failed: " + command);
    return addresses;
}

}  // namespace

std::vector<SurveyedFunction> survey_functions(const std::string& path, const std::string& unstripped) {
    Build build(path, unstripped);
    std::vector<SurveyedFunction> functions;
    for (const symbols::AddressRange& extent : build.functions) {
        const symbols::InferredFunction function = build.names.function(extent);
        functions.push_back({build.symbol_at(extent.start), function.name,
                             function.source_file ? *function.source_file : ""});
    }
    return functions;
}

std::vector<SurveyedLock> survey_locks(const std::string& path, const std::string& unstripped) {
    Build build(path, unstripped);
    std::vector<SurveyedLock> locks;
    for (const std::uint64_t address : returns_from_acquisitions(unstripped, build.truth->is_native())) {
        const symbols::AddressRange* extent = symbols::find_range(build.functions, address - 1);
        locks.push_back({build.symbol_at(address - 1), address,
                         extent != nullptr ? build.names.lock_site(*extent, address) : LockSource{}});
    }
    return locks;
}

}  // namespace rpcscope
