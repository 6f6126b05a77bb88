#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/symbolizer.h"

namespace rpcscope::symbols {

/// Finds separate debug files. One is returned only if it has a symbol table and belongs to the very build.
/// Any thread may use it.
class DebugFiles {
  public:
    explicit DebugFiles(const SymbolSettings& settings,
                        ElfFile::AllowanceRef allowance = std::make_shared<Allowance>());

    /// `path` is the module's path as its process sees it, and `root` leads to that process's root directory.
    std::unique_ptr<ElfFile> find(const ElfFile& module, const std::string& path, const std::string& root);
    std::unique_ptr<ElfFile> find(const std::string& build_id);

  private:
    using Paths = std::vector<std::string>;

    Paths paths_by_build_id(const std::string& build_id, const std::string& root);
    void index_directories();
    [[nodiscard]] std::unique_ptr<ElfFile> first_describing(const Paths& paths,
                                                            const std::string& build_id) const;
    [[nodiscard]] std::unique_ptr<ElfFile> follow_link(const ElfFile& module, const std::string& path,
                                                       const std::string& root) const;
    [[nodiscard]] std::unique_ptr<ElfFile> download(const std::string& build_id) const;

    Paths directories_;
    bool use_debuginfod_;
    ElfFile::AllowanceRef allowance_;
    /// No lock, since the thread that makes the index may never return.
    std::atomic_flag is_index_begun_;
    std::atomic<bool> is_index_ready_ = false;
    /// The files that lie directly in `directories_`, under any name, by build id.
    absl::flat_hash_map<std::string, std::string> index_;
};

}  // namespace rpcscope::symbols
