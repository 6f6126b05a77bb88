#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "events/stack.h"

// Sets inferred names beside what the rules never look at: a file's symbols, and objdump's listing.
namespace rpcscope {

struct SurveyedFunction {
    std::string symbol;  ///< Empty if it has none.
    std::string inferred;
    std::string source_file;
};

struct SurveyedLock {
    std::string symbol;  ///< Of the function that takes it.
    std::uint64_t return_address = 0;
    LockSource site;
};

/// Each function in the file at `path`. `unstripped` is the same build, and may be the same file.
std::vector<SurveyedFunction> survey_functions(const std::string& path, const std::string& unstripped);

/// Each call that takes a mutex or rwlock, as objdump lists them.
/// A file for another processor is listed by $OBJDUMP, or else by llvm-objdump.
std::vector<SurveyedLock> survey_locks(const std::string& path, const std::string& unstripped);

}  // namespace rpcscope
