#include "symbols/debug_files.h"

#include <fmt/core.h>

#include <filesystem>
#include <string_view>

#include "symbols/debuginfod.h"
#include "symbols/section_reader.h"

namespace rpcscope::symbols {
namespace {

constexpr std::string_view system_directory = "/usr/lib/debug";

/// An id can come from a recording, and becomes part of a path or URL.
bool is_build_id(const std::string& text) {
    return text.size() > 2 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool describes(const ElfFile* file, const std::string& build_id) {
    return file != nullptr && file->has_symbol_table() && file->build_id() == build_id;
}

}  // namespace

DebugFiles::DebugFiles(const SymbolSettings& settings, ElfFile::AllowanceRef allowance)
    : directories_(settings.debug_directories),
      use_debuginfod_(settings.use_debuginfod),
      allowance_(std::move(allowance)) {}

std::unique_ptr<ElfFile> DebugFiles::first_describing(const Paths& paths, const std::string& build_id) const {
    for (const std::string& path : paths) {
        if (auto file = ElfFile::from_path(path, allowance_); describes(file.get(), build_id)) return file;
    }
    return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::find(const ElfFile& module, const std::string& path,
                                          const std::string& root) {
    const std::string& build_id = module.build_id();
    if (auto file = first_describing(paths_by_build_id(build_id, root), build_id)) return file;
    if (auto file = follow_link(module, path, root)) return file;
    return download(build_id);
}

std::unique_ptr<ElfFile> DebugFiles::find(const std::string& build_id) {
    if (auto file = first_describing(paths_by_build_id(build_id, ""), build_id)) return file;
    return download(build_id);
}

DebugFiles::Paths DebugFiles::paths_by_build_id(const std::string& build_id, const std::string& root) {
    if (!is_build_id(build_id)) return {};
    const std::string name = fmt::format("/.build-id/{}/{}.debug", build_id.substr(0, 2), build_id.substr(2));
    Paths paths;
    for (const std::string& directory : directories_) paths.push_back(directory + name);
    if (!is_index_begun_.test_and_set()) index_directories();
    if (is_index_ready_ && index_.contains(build_id)) paths.push_back(index_.at(build_id));
    if (!root.empty()) paths.push_back(fmt::format("{}{}{}", root, system_directory, name));
    paths.push_back(fmt::format("{}{}", system_directory, name));
    return paths;
}

void DebugFiles::index_directories() {
    for (const std::string& directory : directories_) {
        std::error_code error;
        for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
             entry.increment(error)) {
            const auto file = ElfFile::from_path(entry->path());
            if (file && file->has_symbol_table()) index_.emplace(file->build_id(), entry->path().string());
        }
    }
    is_index_ready_ = true;
}

std::unique_ptr<ElfFile> DebugFiles::follow_link(const ElfFile& module, const std::string& path,
                                                 const std::string& root) const {
    // A name, padded to a multiple of four bytes, and a checksum.
    const SectionReader link(module, module.section(".gnu_debuglink"));
    const std::string name = link.string_at(0);
    const auto checksum = link.value_at<std::uint32_t>(name.size() / 4 * 4 + 4);
    if (name.empty() || name.find('/') != std::string::npos || !checksum) return nullptr;

    const std::string home = path.substr(0, path.rfind('/'));
    Paths directories = directories_;
    directories.insert(directories.end(), {root + home, root + home + "/.debug",
                                           fmt::format("{}{}{}", root, system_directory, home)});
    Paths paths;
    for (const std::string& directory : directories) paths.push_back(fmt::format("{}/{}", directory, name));

    if (const std::string& build_id = module.build_id(); !build_id.empty()) {
        return first_describing(paths, build_id);
    }
    for (const std::string& candidate : paths) {
        auto file = ElfFile::from_path(candidate, allowance_);
        if (file && file->has_symbol_table() && file->checksum() == checksum) return file;
    }
    return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::download(const std::string& build_id) const {
    if (!use_debuginfod_ || !is_build_id(build_id)) return nullptr;
    auto downloaded = download_debug_file(build_id);
    auto file = downloaded ? ElfFile::from_file(std::move(*downloaded), allowance_) : nullptr;
    return describes(file.get(), build_id) ? std::move(file) : nullptr;
}

}  // namespace rpcscope::symbols
