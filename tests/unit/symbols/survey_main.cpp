// name_survey FILE...: how many names are inferred in each ELF file, and how many of them its symbols
// confirm.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <span>

#include "unit/symbols/survey.h"

namespace {

void print_functions(const std::string& path) {
    const auto start = std::chrono::steady_clock::now();
    const auto functions = rpcscope::survey_functions(path, path);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    int named = 0;
    int with_file = 0;
    int checked = 0;
    int right = 0;
    for (const auto& function : functions) {
        with_file += function.source_file.empty() ? 0 : 1;
        named += function.inferred.empty() ? 0 : 1;
        if (function.inferred.empty() || function.symbol.empty()) continue;
        ++checked;
        if (function.inferred == function.symbol) {
            ++right;
        } else {
            fmt::print("  {} is taken for {}\n", function.symbol, function.inferred);
        }
    }
    fmt::print("  {} functions in {:.2f} s: {} with a file, {} with a name, {} of {} right\n",
               functions.size(), taken.count(), with_file, named, right, checked);
}

void print_locks(const std::string& path) {
    const auto locks = rpcscope::survey_locks(path, path);
    fmt::print(
        "  {} acquisitions: {} with a site, {} with an expression\n", locks.size(),
        std::ranges::count_if(locks, [](const auto& lock) { return lock.site.file != nullptr; }),
        std::ranges::count_if(locks, [](const auto& lock) { return lock.site.expression != nullptr; }));
}

}  // namespace

int main(int count, char** arguments) try {
    for (const char* path : std::span(arguments, count).subspan(1)) {
        fmt::print("{}\n", path);
        print_functions(path);
        print_locks(path);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "name_survey: %s\n", error.what());
    return 1;
}
